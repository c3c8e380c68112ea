# @summary A kubeconfig for each service's users on each cluster, and `kube_env` to choose one.
#
# The data has the shapes, and by default the Hiera keys, of Wikimedia's deployment server.
#
# @param issuers Who signs for each `pki_intermediate_base`, written as in an inventory.
# @param clusters The clusters, by cluster group.
# @param clusters_defaults The settings beneath every cluster's.
# @param services The services, by cluster group. Without any, there are only the admin files.
# @param user_defaults The `owner`, Unix `group` and `mode` of services' files.
# @param include_admin Whether to add an admin kubeconfig for each cluster.
# @param output_dir The folder of the kubeconfigs.
# @param inventory_name Tells these files from those of other inventories in that folder.
# @param prune Whether to delete the files that have left the data.
# @param max_delete How many kubeconfigs one run may prune.
# @param rotate_key Users who get a new key, on every run while they are listed.
# @param adopt Whether to take over files that kubeconf did not write.
# @param no_owner Whether to ignore owners and Unix groups.
# @param offline Whether to change servers, CAs and issuers without first signing in with them.
# @param kube_env The script that gives login shells `kube_env`, or false for none.
# @param command The kubeconf program.
class kubeconf::deployment_server (
  Kubeconf::Settings $issuers,
  Kubeconf::Settings $clusters = lookup('kubernetes::clusters'),
  Kubeconf::Settings $clusters_defaults = lookup('kubernetes::clusters_defaults', 'default_value' => {}),
  Kubeconf::Settings $services = lookup('profile::kubernetes::deployment_server::services', 'default_value' => {}),
  Kubeconf::Settings $user_defaults = lookup('profile::kubernetes::deployment_server::user_defaults', 'default_value' => {}),
  Variant[Boolean, Sensitive[Boolean]] $include_admin = lookup(
    'profile::kubernetes::deployment_server::include_admin', 'default_value' => false,
  ),
  Pattern[/\A\//] $output_dir = '/etc/kubernetes',
  Optional[String[1]] $inventory_name = undef,
  Boolean $prune = false,
  Optional[Integer[0]] $max_delete = undef,
  Array[String[1]] $rotate_key = [],
  Boolean $adopt = false,
  Boolean $no_owner = false,
  Boolean $offline = false,
  Variant[Pattern[/\A\//], Boolean[false]] $kube_env = '/etc/profile.d/kube_env.sh',
  String[1] $command = 'kubeconf',
) {
  kubeconf_inventory { 'deployment_server':
    hiera          => {
      'kubeconf::deployment_server::issuers'                  => $issuers,
      'kubernetes::clusters'                                  => $clusters,
      'kubernetes::clusters_defaults'                         => $clusters_defaults,
      'profile::kubernetes::deployment_server::services'      => $services,
      'profile::kubernetes::deployment_server::user_defaults' => $user_defaults,
      'profile::kubernetes::deployment_server::include_admin' => $include_admin,
    },
    output_dir     => $output_dir,
    inventory_name => $inventory_name,
    prune          => $prune,
    max_delete     => $max_delete,
    rotate_key     => $rotate_key,
    adopt          => $adopt,
    no_owner       => $no_owner,
    offline        => $offline,
    command        => $command,
  }

  if $kube_env {
    file { $kube_env:
      ensure  => file,
      mode    => '0644',
      content => epp('kubeconf/kube_env.sh.epp', { 'command' => $command, 'output_dir' => $output_dir }),
    }
  }
}
