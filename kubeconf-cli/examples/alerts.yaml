# Prometheus alert rules for the file kubeconf.prom, which docs/fleet.md has the node exporter serve.
# They assume that it is written at least every 15 minutes.
groups:
  - name: kubeconf
    rules:
      - alert: KubeconfFailure
        expr: kubeconf_failure > 0
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.path }}: {{ $labels.kind }} is {{ $labels.state }}"
          description: "Run kubeconf status on {{ $labels.instance }} for the cause."

      # An inventory's credentials are overdue, and so a failure, well before this.
      # One that is replaced every few hours is always near its end, and is left to the rule above.
      - alert: KubeconfCredentialExpiring
        expr: |
          kubeconf_expiry_timestamp_seconds{kind!="ca"} - time() < 4 * 3600
          unless changes(kubeconf_expiry_timestamp_seconds[8h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.path }}: {{ $labels.kind }} has less than 4 hours left"

      - alert: KubeconfCaExpiring
        expr: kubeconf_expiry_timestamp_seconds{kind="ca"} - time() < 28 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.path }}: the CA {{ $labels.subject }} has less than 28 days left"

      # The exporter serves the last file for ever, so the rules above would go by old news.
      - alert: KubeconfStatusStale
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?kubeconf.*\\.prom"} > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.file }} has not been written for an hour"

      - alert: KubeconfStatusAbsent
        expr: absent(node_textfile_mtime_seconds{file=~"(.*/)?kubeconf.*\\.prom"})
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "No node exporter serves kubeconf.prom"
