//! What the two kinds of template share: which values they see, and how those are shown.

mod kubectl_mask;

use std::borrow::Cow;

use self::kubectl_mask::mask_as_kubectl;
use crate::loading::View;
use crate::model::{Redact, find_secrets};
use crate::text::{self, is_unprintable};
use crate::{Fault, Kubeconfig, Loaded, Result};

/// What `render` makes of the masked view, unless it would make something else of kubectl's.
///
/// Comparing the two also catches a filter on a masked value, which prints no placeholder.
pub(crate) fn masked(
    loaded: &Loaded,
    view: &View,
    render: impl Fn(&Kubeconfig) -> Result<String>,
) -> Result<String> {
    let mut in_kubectl = loaded.kubectl_view(view)?;
    mask_as_kubectl(&mut in_kubectl);
    let masked = in_kubectl.clone().redacted();
    let output = render(&masked)?;
    if masked != in_kubectl && render(&in_kubectl).ok().as_ref() != Some(&output) {
        let fault =
            Fault::invalid("the template needs a value that is masked, as it may be a secret");
        return Err(fault.remedy("add `raw` to get it").into());
    }
    Ok(output)
}

/// Whether `rendered`, which `render` made from `config`, has one of its secrets.
pub(crate) fn reveals_secret(
    config: &Kubeconfig,
    rendered: &str,
    render: impl Fn(&Kubeconfig) -> Result<String>,
) -> bool {
    // A view masks certificates too, which anyone may read.
    let mut public = config.clone().redacted();
    for (name, cluster) in &mut public.clusters {
        if let Some(own) = config.clusters.get(name)
            && !find_secrets::has_key(&own.certificate_authority_data)
        {
            cluster.certificate_authority_data.clone_from(&own.certificate_authority_data);
        }
    }
    for (name, user) in &mut public.users {
        if let Some(own) = config.users.get(name)
            && !find_secrets::has_key(&own.client_certificate_data)
        {
            user.client_certificate_data.clone_from(&own.client_certificate_data);
        }
    }
    render(&public).ok().is_none_or(|masked| masked != rendered)
        && config.shows_secret(&config.to_yaml())
}

/// Unless it is to be `raw`, `value` with all control characters but tabs and line breaks escaped.
pub(crate) fn shown(value: &str, raw: bool) -> Cow<'_, str> {
    if raw || !value.contains(is_unprintable) {
        return value.into();
    }
    let escaped = |line: &str| Vec::from_iter(line.split('\t').map(text::printable)).join("\t");
    Vec::from_iter(value.split('\n').map(escaped)).join("\n").into()
}
