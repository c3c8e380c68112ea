//! The contexts that a live status signs in with.

use std::collections::HashMap;
use std::path::Path;

use crate::fleet::output_folder::state::digest;
use crate::fleet::status::Inspector;
use crate::fleet::{Expiry, ExpiryState};
use crate::model::{Context, redact};
use crate::{Kubeconfig, Loaded, Overrides, Target};

/// The contexts to try.
#[derive(Default)]
pub(super) struct Contexts {
    /// A row for each, and the place of its target unless it is known to fail.
    pub rows: Vec<(Expiry, Option<usize>)>,
    pub targets: Vec<Target>,
    /// The place of each target, by its [`identity`].
    known: HashMap<String, usize>,
}

impl Contexts {
    pub fn add_all(&mut self, inspector: &Inspector<'_>, path: &Path, loaded: &Loaded) {
        for name in loaded.config().contexts.keys() {
            self.add(inspector, path, loaded, name);
        }
    }

    /// Adds the context called `name`, if there is one.
    pub fn add(&mut self, inspector: &Inspector<'_>, path: &Path, loaded: &Loaded, name: &str) {
        let config = loaded.config();
        let Some(context) = config.contexts.get(name) else { return };
        let mut row = inspector.login(path, config, &context.user);
        row.context = Some(redact::name(name, &context.origin));
        if row.state.is_failure() {
            return self.rows.push((row, None));
        }
        match loaded.resolve(&Overrides::new().context(name)) {
            Ok(target) => {
                let place = self.known.entry(identity(config, context)).or_insert_with(|| {
                    self.targets.push(target);
                    self.targets.len() - 1
                });
                self.rows.push((row, Some(*place)));
            }
            Err(error) => {
                let reason = error.into_first().to_string();
                self.rows.push((row.because(ExpiryState::Damaged, reason), None));
            }
        }
    }
}

/// What is the same for two contexts that reach one server in one way, with one credential.
fn identity(config: &Kubeconfig, context: &Context) -> String {
    let (cluster, user) = (config.clusters.get(&context.cluster), config.users.get(&context.user));
    let settings = serde_json::to_vec(&(cluster, user)).expect("every key of an entry is text");
    // A relative path starts at the folder of its entry.
    let origins = [cluster.map(|cluster| &cluster.origin), user.map(|user| &user.origin)];
    let folders = origins.map(|origin| origin?.file()?.parent());
    let folders = folders.map(|folder| folder.unwrap_or(Path::new("")).as_os_str());
    digest([&settings[..], folders[0].as_encoded_bytes(), folders[1].as_encoded_bytes()])
}
