%YAML 1.1
---
shared: &shared {server: &url 'https://west', proxy-url: "socks5://me:pw@proxy"}
clusters:
  - name: &name default
    cluster:
      <<: *shared
      certificate-authority-data: |
        YWJj

  -   # second
    ? name
    : b
    cluster: {server: *url, insecure-skip-tls-verify: yes, }
users: !!seq
- name: *name
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: bin/login
      args: [get-token,
        --secret=s]
      env:
      - {name: A, value: a}
contexts: [{name: a, context: {cluster: *name, user: *name}},  # one
  {name: b, context: {cluster: b}}
  ]
current-context: a
...
---
later: true
