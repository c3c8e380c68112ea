//! The CAs, certificates and accounts that an inventory names, loaded and checked.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::situation::Situation;
use crate::fleet::ca::Ca;
use crate::fleet::inventory::{Credential, Issuer, Signer, path_as_text};
use crate::fleet::output_folder::layout::PairFiles;
use crate::fleet::output_folder::observed::{Found, placed};
use crate::fleet::output_folder::state::digest;
use crate::fleet::{Inventory, Observed};
use crate::generate::login::Pair;
use crate::model::{Exec, Redact};
use crate::pki::{Authority, Certificate, Chain, PrivateKey};
use crate::signers::settings::Service;
use crate::text::Url;
use crate::text::yaml::Located;
use crate::{Fault, FaultCode};

pub(crate) struct Sources {
    /// The CA of each issuer.
    pub cas: Vec<Ca>,
    /// The existing certificates that are embedded, by their two paths.
    pub pairs: HashMap<[PathBuf; 2], Pair>,
    pub warnings: Vec<String>,
}

impl Sources {
    /// If it adds to `faults`, the result has stand-ins and serves only to find more of them.
    pub fn load(situation: Situation<'_>, faults: &mut Vec<Fault>) -> Self {
        let Situation { inventory, observed, options, now } = situation;
        if !options.no_owner {
            faults.extend(unknown_accounts(inventory, observed));
        }
        let cas = inventory.issuers.iter().map(|issuer| {
            note(faults, load_ca(issuer, observed, now)).unwrap_or_else(Ca::to_create)
        });
        let mut sources = Self { cas: cas.collect(), pairs: HashMap::new(), warnings: vec![] };
        for config in &inventory.configs {
            let Credential::Files(paths) = &config.login.credential else { continue };
            let key = paths.clone().map(|path| path.value);
            if !config.login.embed {
                faults.extend(paths.iter().filter_map(|path| path_as_text(path).err()).flatten());
            } else if !sources.pairs.contains_key(&key)
                && let Some((pair, chain)) = note(faults, load_pair(paths, observed))
            {
                if let Err(fault) = chain.leaf().check_dates("the embedded certificate", now) {
                    sources.warnings.push(fault.at(&*key[0]).to_string());
                }
                sources.pairs.insert(key, pair);
            }
        }
        sources
    }
}

/// Adds a failure to `faults`, so that the search for more can go on.
pub(super) fn note<T>(faults: &mut Vec<Fault>, outcome: Result<T, Vec<Fault>>) -> Option<T> {
    outcome.map_err(|found| faults.extend(found)).ok()
}

fn unknown_accounts(inventory: &Inventory, observed: &Observed) -> Vec<Fault> {
    let kinds = [
        ("owner", &inventory.owners, &observed.owners),
        ("group", &inventory.groups, &observed.groups),
    ];
    let unknown = kinds.into_iter().flat_map(|(kind, named, known)| {
        named.iter().filter(|(name, _)| !known.contains_key(*name)).map(move |(name, position)| {
            Fault::invalid(format!("the {kind} {name:?} is unknown on this host"))
                .about(*position)
                .remedy("create it, or pass `no_owner` to leave the files to the caller")
        })
    });
    unknown.collect()
}

fn read_pair(
    [certificate, key]: &[Located<PathBuf>; 2],
    observed: &Observed,
) -> Result<(Chain, PrivateKey), Vec<Fault>> {
    let chain = observed.parse_input(certificate, |pem| Chain::parse(pem));
    match (chain, observed.parse_input(key, |pem| PrivateKey::parse(pem))) {
        (Ok(chain), Ok(key)) => Ok((chain, key)),
        (chain, key) => Err(chain.err().into_iter().chain(key.err()).flatten().collect()),
    }
}

fn load_pair(
    paths: &[Located<PathBuf>; 2],
    observed: &Observed,
) -> Result<(Pair, Chain), Vec<Fault>> {
    let (chain, key) = read_pair(paths, observed)?;
    Pair::matching(&chain, &key, [&paths[0].value, &paths[1].value])
        .map(|pair| (pair, chain))
        .map_err(|fault| vec![fault.about(paths[1].position())])
}

fn load_ca(issuer: &Issuer, observed: &Observed, now: Timestamp) -> Result<Ca, Vec<Fault>> {
    let context = format!("in the issuer {:?}, ", issuer.name);
    match &issuer.signer {
        Signer::Local(paths) => {
            let (chain, key) = read_pair(paths, observed)?;
            let authority = Authority::new(chain.certificates(), &key, now);
            authority.map(Ca::local).map_err(|error| placed(error, &context, paths[0].position()))
        }
        Signer::Created(files) => load_created(files, observed, now)
            .map_err(|error| placed(error, &context, issuer.position)),
        Signer::Tokens(api) => {
            // A password in the URL must not reach the state, even as a digest.
            let server = Url::split(api.server.as_deref().unwrap_or_default());
            let names = [
                server.host,
                server.path.trim_end_matches('/'),
                api.context.as_deref().unwrap_or_default(),
            ];
            let names = names
                .into_iter()
                .chain(api.audiences.iter().map(String::as_str))
                .map(str::as_bytes);
            let digest = digest(names.chain([api.kubeconfig.as_os_str().as_encoded_bytes()]));
            Ok(Ca { authority: None, certificates: None, digest })
        }
        Signer::Remote { remote, ca } => {
            let named = ca.iter().map(|source| observed.certificates(source));
            let named = named.collect::<Result<Vec<_>, _>>()?.concat();
            let certificates = Some(named).filter(|named| !named.is_empty());
            let ders = certificates.iter().flatten().map(Certificate::der);
            let choice = choice_of_ca(&remote.service);
            Ok(Ca {
                authority: None,
                digest: digest(choice.iter().map(Vec::as_slice).chain(ders)),
                certificates,
            })
        }
    }
}

/// The settings that decide which CA signs, and what kind of certificate.
fn choice_of_ca(service: &Service) -> Vec<Vec<u8>> {
    let text = |text: &Option<String>| text.clone().unwrap_or_default().into_bytes();
    let path = |path: &PathBuf| path.as_os_str().as_encoded_bytes().to_vec();
    match service {
        Service::Cfssl(cfssl) => {
            vec![cfssl.url.clone().into(), text(&cfssl.label), text(&cfssl.profile)]
        }
        Service::Kubernetes(api) => {
            vec![path(&api.kubeconfig), text(&api.context), text(&api.signer_name)]
        }
        Service::Vault(vault) => {
            let names =
                [&vault.url, &vault.mount, &vault.role].map(|name| name.trim_matches('/').into());
            names.into_iter().chain([text(&vault.namespace), vec![vault.verbatim.into()]]).collect()
        }
        // The digest is public, so `env` and any argument that seems secret stay out of it.
        Service::Command(command) => {
            let exec = Exec { args: Some(command.args.clone()), ..Exec::default() }.redacted();
            let args = exec.args.into_iter().flatten().map(String::into_bytes);
            [path(&command.program)].into_iter().chain(args).collect()
        }
    }
}

fn load_created(files: &PairFiles, observed: &Observed, now: Timestamp) -> crate::Result<Ca> {
    let complete = observed.state.authorities.get(&files.certificate).map(|record| record.complete);
    let is_untouched = files.all().all(|file| !observed.files.contains_key(file));
    let missing = |file: &str| {
        let cause = format!(
            "the created CA's file {} is missing, or is not a plain file",
            observed.folder.join(file).display()
        );
        let remedy =
            "restore it, or rename the issuer to get a new CA, which no cluster trusts yet";
        Fault::new(FaultCode::CreatedCaMissing, cause).remedy(remedy)
    };
    let read = |file: &str| match observed.files.get(file) {
        Some(Found::Unreadable(fault)) => Err(Fault::clone(fault)),
        _ => observed.contents(file).ok_or_else(|| missing(file)),
    };
    let load = || {
        let certificates = Certificate::parse_all(read(&files.certificate)?)?;
        Authority::new(&certificates, &PrivateKey::parse(read(&files.key)?)?, now).map(Ca::local)
    };
    match complete {
        None if is_untouched => Ok(Ca::to_create()),
        // A run was killed while it created this CA, before anything depended on it.
        Some(false) => Ok(load().unwrap_or_else(|_| Ca::to_create())),
        None | Some(true) => load(),
    }
}
