# Three clusters, two CAs that are created on the first run, and three services.
#
#   kubeconf apply inventory.yaml --out out
#
# docs/reference/inventory.md describes every key.
version: 1
# The keys of the created CAs lie in ca/ here. Whoever reads one can sign in as anyone.
output_dir: /etc/kubernetes
include_admin: true

# To share the files, add: user_defaults: {owner: deploy, group: deploy, mode: "0640"}

# kubeconf makes no RoleBindings. A binding for a group lets in every user who has that
# group, so give each service groups of its own.
rbac_groups:
  - {users: [shop, shop-deploy], add: [shop-viewers]}
  - {users: [shop-deploy], add: [shop-deployers]}
  - {users: [search, search-deploy], add: [search-viewers]}
  - {users: [search-deploy], add: [search-deployers]}

issuers:
  production:
    local: {create: true}
    lifetime: 672h
    renew_before: 264h
  staging:
    local: {create: true}
    lifetime: 72h
    renew_before: 48h

# Give a real cluster `ca: PATH`, the CA of its server's certificate. Without that line its
# files trust the issuer's CA for the server too.
clusters:
  east:
    group: main
    server: https://api.east.example.org:6443
    domain: east.example.org
    issuer: production
    aliases: [live]
  west:
    group: main
    server: https://api.west.example.org:6443
    domain: west.example.org
    issuer: production
  staging:
    group: main
    server: https://api.staging.example.org:6443
    domain: staging.example.org
    issuer: staging

services:
  main:
    shop:
      namespace: storefront
      usernames:
        - name: shop
        - name: shop-deploy
    search:
      usernames:
        - name: search
        - name: search-deploy
    builds:
      usernames:
        - {name: ci, kubeconfig: builds}
