parameters:
  _param: {address: 10.0.0.1, domain: "k8s.${_param:zone}", zone: example.org}
  kubernetes:
    common: {kubernetes_cluster_domain: "${_param:domain}"}
    master: {enabled: true, host: {name: a}, apiserver: {address: "${_param:address}"}}
    pool: {enabled: true, host: {name: a}, apiserver: {host: "::1", secure_port: 443}}
