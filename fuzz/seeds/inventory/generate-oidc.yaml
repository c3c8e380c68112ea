{domain: example.org, server: "https://east:6443", proxy_url: "http://proxy", embed: false, oidc: {issuer_url: "https://id", client_id: a, scopes: [email]}}
