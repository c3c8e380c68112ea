//! `generate`, with this process's files and clock.

use serde::Serialize;

use super::edit::edit_files;
use super::{EditOptions, EditOutcome, Host};
use crate::Result;
use crate::edit::Document;
use crate::generate::Options;
use crate::naming::Names;

/// What [`generate`] made.
#[derive(Clone, Debug)]
pub enum Generated {
    /// Without `into`: the kubeconfig, with its secrets. See also [`Options::all_warnings`].
    Document(Box<Document>),
    /// With `into`: what changed in that file, or would.
    Saved(Saved),
}

/// The entries that [`generate`] put in a file. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Saved {
    /// Their names.
    #[serde(flatten)]
    pub names: Names,
    /// The changes to the file. Its warnings include those of the options.
    #[serde(flatten)]
    pub edit: EditOutcome,
}

/// Makes one cluster's kubeconfig, or puts its entries in the file `options.into`.
///
/// Needs the `pki` feature.
///
/// ```
/// use kubeconf_core::generate::{Credential, Options};
/// use kubeconf_core::host::{self, Generated};
///
/// let options = Options::new("east.example.org", Credential::Token("hunter2".into()));
/// let Generated::Document(document) = host::generate(&options, Default::default())? else { panic!() };
/// assert!(document.to_text()?.contains("name: admin-east.example.org"));
/// assert!(options.all_warnings()[0].contains("taken to be https://api.east.example.org"));
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
///
/// # Errors
///
/// As for [`Options::apply_in`], and if `into` cannot be locked, read or written.
pub fn generate(options: &Options, edit: EditOptions) -> Result<Generated> {
    let Some(target) = &options.into else {
        let mut document = Document::parse("")?;
        *document.config_mut() = options.render_in(&Host)?;
        return Ok(Generated::Document(document.into()));
    };
    let apply = |documents: &mut [Document], _| options.apply_in(&mut documents[0], &Host);
    let (names, mut edit) = edit_files(std::slice::from_ref(target), edit, apply)?;
    edit.warnings.extend(options.all_warnings());
    Ok(Generated::Saved(Saved { names, edit }))
}
