apiVersion: v1
kind: Config
current-context: default
clusters:
- name: default
  cluster:
    server: https://api.east.example.org:6443
    certificate-authority: ca.crt
contexts:
- name: default
  context:
    cluster: default
    user: default
    namespace: shop  # mine
users:
- name: default
  user:
    token: hunter2
