version: 1
name: lab
domain: example.org
embed: false
user_defaults: {owner: deploy, group: deploy, mode: 0640}
issuers:
  own: {local: {cert: ca.crt, key: ca.key}, lifetime: 72h, renew_before: 1h30m}
  corp: {cfssl: {url: "https://pki:8888", label: a, auth_key_file: token, ca: ca.crt, timeout: 5s}}
  api: {kubernetes: {kubeconfig: team.yaml, approve: true}}
clusters:
  east:
    group: main
    server: https://east:6443
    issuer: own
    components: {kubelet: {node: a}, proxy: {client_certificate: ci.crt, client_key: ci.key}}
  west: {group: main, server: "https://west", domain: west, ca: system, issuer: corp}
services:
  main:
    shop:
      usernames:
        - {name: a}
        - {name: b, token: hunter2, mode: "0600"}
        - {name: c, token_file: token}
        - {name: d, exec: {command: login, args: [a], env: {A: a}}}
    old: {ensure: absent, usernames: [{name: e}]}
