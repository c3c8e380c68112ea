//! What a run signs in with to try one kubeconfig: its old settings, and its new ones.

use super::needed::old_pair;
use crate::fleet::inventory::ConfigFile;
use crate::fleet::output_folder::observed::Found;
use crate::fleet::planning::{Situation, Survey, render};
use crate::model::{Cluster, User};

/// What to sign in with. It names no plugin, and its paths are absolute.
pub(crate) struct Connection {
    pub cluster: Cluster,
    pub user: User,
}

/// The old and the new for the kubeconfig with this `index`. What is not on disk yet is embedded.
pub(super) fn connections(survey: &Survey<'_>, index: usize) -> [Connection; 2] {
    let config = &survey.situation.inventory.configs[index];
    let is_embedded = config.login.embed || config.identity.is_some();
    let has_cas = !survey.trusted[config.cluster].pem.is_empty();
    let new_user = render::user(survey, config, is_embedded);
    let old = survey.situation.observed.current_entries(&config.file);
    let (old_cluster, mut old_user) = old.unwrap_or_default();
    if !may_send_token_file(survey.situation, config, &old_user, &new_user) {
        old_user.token_file.clear();
    }
    [
        Connection::new(old_cluster, old_user),
        Connection::new(render::cluster(survey, config, has_cas), new_user),
    ]
}

/// Whoever can edit a kubeconfig could otherwise have any file of the caller's sent to any server.
fn may_send_token_file(
    situation: Situation<'_>,
    config: &ConfigFile,
    old: &User,
    new: &User,
) -> bool {
    let observed = situation.observed;
    let is_callers_alone = match observed.files.get(&config.file) {
        Some(Found::File { access, .. }) => {
            access.owner == Some(observed.caller.0) && access.mode & 0o022 == 0
        }
        _ => false,
    };
    let issued = old_pair(situation, config).map(|(file, _)| observed.reference(file));
    is_callers_alone
        || old.token_file == new.token_file
        || issued.is_some_and(|issued| issued == old.token_file)
}

impl Connection {
    fn new(mut cluster: Cluster, mut user: User) -> Self {
        let paths = [
            (&cluster.origin, &mut cluster.certificate_authority),
            (&user.origin, &mut user.client_certificate),
            (&user.origin, &mut user.client_key),
            (&user.origin, &mut user.token_file),
        ];
        for (origin, path) in paths.into_iter().filter(|(_, path)| !path.is_empty()) {
            *path = origin.resolve_path(path).to_string_lossy().into();
        }
        Self { cluster, user: User { exec: None, auth_provider: None, ..user } }
    }
}
