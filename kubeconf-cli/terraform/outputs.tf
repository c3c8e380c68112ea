output "config_path" {
  description = "The kubeconfig, once the cluster is ready."
  value       = data.external.cluster.result.path
}

output "config_context" {
  description = "The cluster's context in it."
  value       = data.external.cluster.result.context
}

output "host" {
  description = "The API server's URL."
  value       = data.external.cluster.result.host
}

output "cluster_ca_certificate" {
  description = "The CA certificates that vouch for it, as PEM; empty for the system's."
  value       = data.external.cluster.result.cluster_ca_certificate
}
