config_paths: [~/team.yaml]
config_context: default
host: west.example.org:6443
insecure: "false"
exec: [{api_version: client.authentication.k8s.io/v1beta1, command: login, args: [a], env: {A: a}}]
