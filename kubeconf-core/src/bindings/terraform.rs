//! The protocol of Terraform's `external` data source: one flat object of strings each way.
//!
//! ```
//! use kubeconf_core::{Overrides, bindings::terraform, loading::Snapshot};
//!
//! let block = terraform::parse_query(r#"{"host": "https://api.test", "token": "hunter2"}"#)?;
//! let target = block.resolve_in(Snapshot::default(), &Overrides::new())?;
//! let answer = terraform::Answer::new(&target.settings(), &Snapshot::default())?;
//! assert_eq!(answer.without_secrets()["host"], "https://api.test");
//! assert!(!answer.without_secrets().contains_key("token"));
//! assert_eq!(answer.with_secrets()["token"], "hunter2");
//! # Ok::<(), kubeconf_core::Error>(())
//! ```

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::GenerateSettings;
use crate::generate::login::renewal::is_near;
use crate::generate::settings::length_of_time;
use crate::loading::{Environment, Pem, ProviderBlock, Settings};
use crate::model::{Exec, Redact};
use crate::naming::Names;
use crate::pki::{BACKDATING, Certificate, Chain};
use crate::text::Url;
use crate::text::yaml::{Dialect, Tree};
use crate::{Error, Fault, LoadingRules, Location, Result, text};

/// The fields that are not text in a provider block, so that a query has them JSON-encoded.
const NESTED: [&str; 2] = ["config_paths", "exec"];
const CA: &str = "cluster_ca_certificate";
const CERTIFICATE: &str = "client_certificate";
const KEY: &str = "client_key";

type Fields = BTreeMap<&'static str, String>;

/// Reads a query: a provider block's fields as strings, with `config_paths` and `exec` JSON-encoded.
pub fn parse_query(query: impl AsRef<[u8]>) -> Result<ProviderBlock> {
    let parse = || {
        let text = text::json_as_yaml(text::decode(query.as_ref())?.into());
        let fields: BTreeMap<String, String> =
            Tree::parse(&text, Dialect::Settings)?.root().decode()?.strict()?;
        let fields = fields.into_iter().map(|(name, text)| {
            let value = if text.is_empty() {
                Value::Null
            } else if NESTED.contains(&name.as_str()) {
                serde_json::from_str(&text).map_err(|_| {
                    Fault::invalid(format!("{name} is not JSON"))
                        .remedy("pass it through jsonencode()")
                })?
            } else {
                Value::String(text)
            };
            Ok((name, value))
        });
        ProviderBlock::parse(text::to_json(&fields.collect::<Result<Map<_, _>>>()?)?)
    };
    let block = parse().map_err(|error| within("the query", error))?;
    Ok(ProviderBlock { origin: Default::default(), ..block })
}

/// Names the `place` of each fault, and drops its line, which is of a text that the user has not seen.
fn within(place: &str, error: Error) -> Error {
    let restate = |fault: Fault| Fault {
        message: format!("in {place}, {}", fault.message),
        location: Location::default(),
        ..fault
    };
    Error::check(error.into_iter().map(restate).collect()).expect_err("an error has a fault")
}

/// Settings under the names that the kubernetes and helm providers take. What is unset is empty.
#[derive(Clone)]
pub struct Answer {
    all: Fields,
    public: Fields,
}

impl Answer {
    /// The answer for `settings`, whose certificate and key files are read from `environment`.
    pub fn new(settings: &Settings, environment: &dyn Environment) -> Result<Self> {
        let (cluster, user) = (&settings.cluster_fields, &settings.user_fields);
        if !user.as_user.is_empty() {
            let fault = Fault::invalid(
                "the user impersonates another, which a provider's fields cannot express",
            );
            return Err(fault.remedy("give the provider config_path and config_context").into());
        }
        if user.auth_provider.is_some() && user.token.is_empty() {
            let fault =
                Fault::new(crate::FaultCode::Expired, "the oidc id-token must be refreshed");
            return Err(fault.remedy("pass --run-plugin").into());
        }
        let read = |field, file: &str, data: &[u8], parse| {
            read_pem(field, file.as_ref(), data, parse, environment)
        };
        let ca =
            read(CA, &cluster.certificate_authority, &cluster.certificate_authority_data, trusted)?;
        let certificate =
            read(CERTIFICATE, &user.client_certificate, &user.client_certificate_data, |pem| {
                Ok(Certificate::parse_all(pem)?.iter().map(Certificate::to_pem).collect())
            })?;
        let key = read(KEY, &user.client_key, user.client_key_data.expose(), |pem| {
            Ok(text::decode(pem)?.into())
        })?;

        let mut all = written_fields(settings);
        all.extend([(CA, ca), (CERTIFICATE, certificate)]);
        let masked = written_fields(&settings.clone().redacted());
        let mut public = all.clone();
        public.retain(|name, value| masked.get(name).is_none_or(|masked| masked == value));
        public.extend(key.is_empty().then(|| (KEY, String::new())));
        all.insert(KEY, key);
        Ok(Self { all, public })
    }

    /// The fields that hold no secret. The others are absent, so that using one is an error.
    pub fn without_secrets(&self) -> &BTreeMap<&'static str, String> {
        &self.public
    }

    /// Every field. Terraform keeps them in its state, in clear text.
    pub fn with_secrets(&self) -> &BTreeMap<&'static str, String> {
        &self.all
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.public.fmt(f)
    }
}

/// The `context`, `host` and CA that `generate` has put in `file` for the cluster of `options`.
///
/// No variable and no credential counts. If the file or one of the entries is missing, the host is empty.
/// The host has no login or query, which may be secrets. `renew` says whether the user's embedded certificate is due.
pub fn lookup(
    file: &Path,
    options: &GenerateSettings,
    is_issued: bool,
    environment: impl Environment + Clone + 'static,
) -> Result<BTreeMap<&'static str, String>> {
    let names =
        Names::for_role(options.user.as_deref().unwrap_or("admin"), &options.domain.parse()?)?;
    let renew_before = length_of_time("renew_before", &options.renew_before)?;
    // A certificate that is only copied cannot be renewed here, so it is due only once it has expired.
    let renew_before = if is_issued { renew_before } else { Some(Duration::ZERO) };
    let loaded = LoadingRules::Files(vec![file.into()]).load_in(environment.clone())?;
    let config = loaded.config();
    let context = config.contexts.get(names.context());
    let context = context.filter(|context| config.users.contains_key(&context.user));
    let cluster = context.and_then(|context| config.clusters.get(&context.cluster).cloned());
    let cluster = cluster.unwrap_or_default();
    let ca = match &*cluster.certificate_authority {
        "" => Default::default(),
        written => cluster.origin.resolve_path(written),
    };
    let certificate = config.users.get(names.user()).map(|user| &*user.client_certificate_data);
    let renew = certificate.is_some_and(|pem| is_due(pem, renew_before, environment.now()));
    Ok(Fields::from([
        ("renew", renew.to_string()),
        ("path", file.to_string_lossy().into()),
        ("context", names.context().into()),
        ("host", Url { login: None, query: "", ..Url::split(&cluster.server) }.to_string()),
        (CA, read_pem(CA, &ca, &cluster.certificate_authority_data, trusted, &environment)?),
    ]))
}

/// Without `renew_before`, a certificate is due in the last third of its life. A damaged one is due.
fn is_due(pem: &[u8], renew_before: Option<Duration>, now: Timestamp) -> bool {
    let Ok(chain) = Chain::parse(pem) else { return !pem.is_empty() };
    let end = chain.not_after();
    let validity = chain.leaf().not_before().duration_until(end).unsigned_abs();
    is_near(end, renew_before.unwrap_or(validity.saturating_sub(BACKDATING) / 3), now)
}

fn read_pem(
    field: &str,
    file: &Path,
    data: &[u8],
    parse: fn(&[u8]) -> Result<String>,
    environment: &dyn Environment,
) -> Result<String> {
    let pem = match data {
        [] if file == "" => return Ok(String::new()),
        [] => Pem::File(file.into()),
        data => Pem::Data(data.to_vec().into()),
    };
    pem.parse(pem.read_in(environment)?.expose(), |pem| {
        parse(pem).map_err(|error| within(field, error))
    })
}

/// Certificates are written anew, since their files may hold keys too.
fn trusted(pem: &[u8]) -> Result<String> {
    Ok(Certificate::parse_trusted(pem)?.iter().map(Certificate::to_pem).collect())
}

/// The fields that need no file.
fn written_fields(settings: &Settings) -> Fields {
    let (cluster, user) = (&settings.cluster_fields, &settings.user_fields);
    let plugin_has_run = !user.token.is_empty() || user.has_certificate();
    let exec = user.exec.as_ref().filter(|_| !plugin_has_run);
    Fields::from([
        ("context", settings.context.clone().unwrap_or_default()),
        ("namespace", settings.namespace.clone()),
        ("host", cluster.server.clone()),
        ("insecure", cluster.insecure_skip_tls_verify.to_string()),
        ("tls_server_name", cluster.tls_server_name.clone()),
        ("proxy_url", cluster.proxy_url.clone()),
        ("username", user.username.clone()),
        ("password", user.password.expose().into()),
        ("token", user.token.expose().into()),
        ("exec", exec.map(exec_block).unwrap_or_default()),
    ])
}

fn exec_block(exec: &Exec) -> String {
    let env = exec.env.iter().flatten().map(|variable| (&variable.name, variable.value.expose()));
    let block = json!({
        "api_version": exec.api_version,
        "command": exec.command,
        "args": exec.args.as_deref().unwrap_or_default(),
        "env": env.collect::<BTreeMap<_, _>>(),
    });
    block.to_string()
}
