# Writes a cluster's credentials to a kubeconfig, then waits until the cluster accepts them.

terraform {
  required_version = ">= 1.4"
  required_providers {
    external = { source = "registry.terraform.io/hashicorp/external" }
  }
}

data "external" "names" {
  program = [var.command, "names", "-o", "json", "--", "admin", var.cluster_name]
}

locals {
  context    = data.external.names.result.context
  kubeconfig = abspath(pathexpand(var.kubeconfig))
  options = sensitive(jsonencode(merge(
    { use_context = true },
    var.options,
    { domain = var.cluster_name, into = local.kubeconfig },
  )))
}

resource "terraform_data" "credentials" {
  # The state gets a digest, and never the options themselves.
  triggers_replace = var.always ? timestamp() : sha256(local.options)

  # The shell's text is fixed, and its printf is built in, so no process has a secret as an argument.
  provisioner "local-exec" {
    command = "printf %s \"$OPTIONS\" | OPTIONS= \"$KUBECONF\" generate --options -"
    environment = {
      KUBECONF = var.command
      # Variables are not logged, and a sensitive one would hide kubeconf's messages.
      OPTIONS = nonsensitive(local.options)
    }
  }
}

resource "terraform_data" "ready" {
  count            = var.wait.enabled ? 1 : 0
  triggers_replace = [terraform_data.credentials.id, var.wait]

  # With kubeconf as the interpreter there is no shell: `command` is its last argument.
  provisioner "local-exec" {
    interpreter = [
      var.command, "wait",
      "--kubeconfig=${local.kubeconfig}",
      "--timeout=${var.wait.timeout}",
      "--count=${var.wait.count}",
      "--nodes=${var.wait.nodes}",
    ]
    command = "--context=${local.context}"
  }
}

data "external" "cluster" {
  program    = [var.command, "resolve", "--external"]
  query      = { config_path = local.kubeconfig, config_context = local.context }
  depends_on = [terraform_data.credentials, terraform_data.ready]
}
