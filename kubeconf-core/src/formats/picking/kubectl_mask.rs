//! What `kubectl config view` shows without `--raw`, which is more than our masked view does.

use crate::Kubeconfig;
use crate::model::redact::DATA_OMITTED;
use crate::model::{Redact, UnknownFields};

/// Masks tokens, passwords and embedded data, and drops the fields that kubectl does not know.
pub(super) fn mask_as_kubectl(config: &mut Kubeconfig) {
    let forget = |fields: &mut UnknownFields| *fields = UnknownFields::default();
    forget(&mut config.unknown_fields);
    forget(&mut config.preferences.unknown_fields);
    for context in config.contexts.values_mut() {
        forget(&mut context.unknown_fields);
    }
    for cluster in config.clusters.values_mut() {
        forget(&mut cluster.unknown_fields);
        omit(&mut cluster.certificate_authority_data);
    }
    for user in config.users.values_mut() {
        forget(&mut user.unknown_fields);
        omit(&mut user.client_certificate_data);
        omit(&mut user.client_key_data);
        user.token.redact();
        user.password.redact();
        if let Some(provider) = &mut user.auth_provider {
            forget(&mut provider.unknown_fields);
        }
        if let Some(exec) = &mut user.exec {
            forget(&mut exec.unknown_fields);
            exec.env.iter_mut().flatten().for_each(|variable| forget(&mut variable.unknown_fields));
        }
    }
}

fn omit<T: Default + PartialEq + From<&'static [u8]>>(data: &mut T) {
    if *data != T::default() {
        *data = DATA_OMITTED.into();
    }
}
