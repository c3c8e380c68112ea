{domain: example.org, user: ci, namespace: shop, ca_cert: ca.crt, ca_key: ca.key, groups: [view], lifetime: 1h}
