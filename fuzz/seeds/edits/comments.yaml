# above
users:
  # first
  - name: a   # beside
    user:
      token: |-
        hunter2
      # below

  - user:
    name: "b"
contexts:
clusters: ~
current-context: a
  b
# abcdefghijklmnopqrstuvwxyz
