version: 1
output_dir: out
include_admin: true

rbac_groups:
  - {users: ["*"], add: [view]}
  - {users: ["*-deploy", ci], add: [deploy]}

issuers:
  production:
    local: {create: true}
    lifetime: 672h
    renew_before: 264h
  staging:
    local: {create: true}
    lifetime: 72h
    renew_before: 48h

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
