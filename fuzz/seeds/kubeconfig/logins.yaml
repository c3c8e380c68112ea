clusters: [{name: default, cluster: {server: "https://[::1]:6443/k8s"}}]
contexts:
- {name: a, context: {cluster: default, user: basic}}
- {name: b, context: {cluster: default, user: files}}
- {name: c, context: {cluster: default, user: oidc}}
users:
- name: basic
  user: {username: me, password: "hunter2", as: you, as-groups: [a], as-user-extra: {b: [c]}}
- name: files
  user: {client-certificate: ci.crt, client-key: ./ci.key, tokenFile: ../token}
- name: oidc
  user:
    auth-provider:
      name: oidc
      config:
        id-token: >-
          eyJhbGciOiJub25lIn0.eyJleHAiOjF9.c2ln
extensions:
- {name: tool, extension: {a: [1, 2.5, null, 0x1f, 2030-01-01]}}
