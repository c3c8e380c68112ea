{domain: example.org, certificate_authority: ca.crt, exec: {command: bin/login, env: {A: a}}}
