//! What the caller wants in place of what the files say.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::loading::{PluginPolicy, Source};
use crate::model::{Cluster, Exec, User};
use crate::{Fault, Result, Secret};

/// kubectl's connection flags, as a value.
///
/// Every setting is unset until its method is called. As in kubectl, calling it with empty text,
/// `false` or a zero request timeout leaves it unset. Relative paths start at the working directory.
///
/// Without a request timeout, a client waits for ever, and a check such as `whoami` has its own.
///
/// An empty user, credential or impersonation makes resolving fail. It usually comes from a variable
/// that is not set, and the kubeconfig's own user would act in its place.
///
/// A credential that is given here replaces all of the kubeconfig's. Overrides are the caller's
/// own, so they may name files and plugins even if the kubeconfig is untrusted.
///
/// ```
/// use std::time::Duration;
///
/// let overrides = kubeconf_core::Overrides::new()
///     .context("prod")
///     .as_user("auditor")
///     .as_groups(["view"])
///     .request_timeout(Duration::from_secs(30));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// Settings for a cluster that does not have them.
    pub cluster_defaults: Cluster,
    /// Which plugins may run. Until it is set, the user's kuberc file decides.
    pub plugin_policy: Option<PluginPolicy>,
    pub(crate) context: String,
    pub(crate) cluster: String,
    pub(crate) user: String,
    pub(crate) namespace: String,
    pub(crate) cluster_fields: Cluster,
    pub(crate) user_fields: User,
    pub(crate) request_timeout: Duration,
    pub(super) plugin_timeout: Option<Duration>,
    pub(super) cache_plugin: bool,
    /// The keys of the settings that say whom to act as, and were given empty.
    blank: BTreeSet<&'static str>,
    /// Whether the caller asked for the server to be verified, which does not undo a file's `true`.
    pub(super) asks_to_verify: bool,
    pub(crate) spelling: Spelling,
    /// Where a provider block's settings came from, by kubeconfig key.
    pub(crate) sources: Vec<(&'static str, Source)>,
}

/// How the caller wrote its overrides, and so how messages name them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Spelling {
    #[default]
    Methods,
    Flags,
    /// Python's are named as the methods, but one keyword takes both a file and its contents.
    Keywords,
}

/// No overrides yet, for Python's keywords to be added to.
pub fn keyword_overrides() -> Overrides {
    Overrides { spelling: Spelling::Keywords, ..Overrides::new() }
}

/// An override that the command offers as a flag, and Python as a keyword.
pub struct Flag {
    /// The name of its method, which is also the keyword.
    pub keyword: &'static str,
    /// The flag, with its dashes.
    pub name: &'static str,
    /// What stands for its value in the help.
    pub placeholder: &'static str,
    /// One sentence of help.
    pub help: &'static str,
    /// Its method.
    pub setter: Setter,
}

/// The method of a [`Flag`], by the type of value that it takes.
#[allow(missing_docs)]
pub enum Setter {
    Text(fn(Overrides, String) -> Overrides),
    /// Text that may start with a dash.
    Secret(fn(Overrides, String) -> Overrides),
    Path(fn(Overrides, PathBuf) -> Overrides),
    Switch(fn(Overrides, bool) -> Overrides),
    List(fn(Overrides, Vec<String>) -> Overrides),
    Pairs(fn(Overrides, String, String) -> Overrides),
    /// A duration that is written as [`parse_timeout`] reads it.
    Timeout(fn(Overrides, Duration) -> Overrides),
    Duration(fn(Overrides, Duration) -> Overrides),
}

/// The one list of the overrides. Each gets a method, and a place in [`FLAGS`] if it names a flag.
macro_rules! overrides {
    ($this:ident: $(
        #[doc = $help:literal]
        $name:ident($($argument:ident: $type:ty),*) $(as $flag:literal $placeholder:literal $setter:ident)? $body:block
    )*) => {
        impl Overrides {
            $(
                #[doc = $help]
                #[must_use]
                pub fn $name(self, $($argument: $type),*) -> Self {
                    let mut $this = self;
                    $body;
                    $this
                }
            )*
        }

        /// The overrides that the command and Python offer.
        pub const FLAGS: &[Flag] = &[$($(Flag {
            keyword: stringify!($name),
            name: $flag,
            placeholder: $placeholder,
            help: $help,
            setter: Setter::$setter(Overrides::$name),
        },)?)*];
    };
}

overrides! { this:
    /// The context to use, in place of the current one.
    context(name: impl Into<String>) as "--context" "NAME" Text { this.context = name.into() }
    /// The cluster to use, in place of the context's.
    cluster(name: impl Into<String>) as "--cluster" "NAME" Text { this.cluster = name.into() }
    /// The user to use, in place of the context's.
    user(name: impl Into<String>) as "--user" "NAME" Text
        { this.user = this.needed("user", name.into()) }
    /// The namespace.
    namespace(name: impl Into<String>) as "--namespace" "NAME" Text { this.namespace = name.into() }

    /// The API server's address.
    server(url: impl Into<String>) as "--server" "URL" Text
        { this.cluster_fields.server = url.into() }
    /// The name to expect in the server's certificate.
    tls_server_name(name: impl Into<String>) as "--tls-server-name" "NAME" Text
        { this.cluster_fields.tls_server_name = name.into() }
    /// The file of CA certificates to trust.
    certificate_authority(file: impl AsRef<Path>) as "--certificate-authority" "FILE" Path
        { this.cluster_fields.certificate_authority = path_text(file) }
    /// The CA certificates to trust, as PEM.
    certificate_authority_data(pem: impl AsRef<[u8]>)
        { this.cluster_fields.certificate_authority_data = pem.as_ref().into() }
    /// Accept any server certificate.
    insecure_skip_tls_verify(skip: bool) as "--insecure-skip-tls-verify" "BOOL" Switch
        { (this.cluster_fields.insecure_skip_tls_verify, this.asks_to_verify) = (skip, !skip) }
    /// An http, https or socks5 proxy for every request.
    proxy_url(url: impl Into<String>) as "--proxy-url" "URL" Text
        { this.cluster_fields.proxy_url = url.into() }
    /// Ask for uncompressed replies.
    disable_compression(disable: bool) as "--disable-compression" "BOOL" Switch
        { this.cluster_fields.disable_compression = disable }
    /// Settings for a cluster that does not have them.
    cluster_defaults(cluster: Cluster) { this.cluster_defaults = cluster }

    /// The file of a client certificate, in place of the user's credentials.
    client_certificate(file: impl AsRef<Path>) as "--client-certificate" "FILE" Path
        { this.user_fields.client_certificate = this.needed("client-certificate", path_text(file)) }
    /// A client certificate as PEM, in place of the user's credentials.
    client_certificate_data(pem: impl AsRef<[u8]>)
        { this.user_fields.client_certificate_data = this.needed("client-certificate-data", pem.as_ref()).into() }
    /// The file of the client certificate's key.
    client_key(file: impl AsRef<Path>) as "--client-key" "FILE" Path
        { this.user_fields.client_key = this.needed("client-key", path_text(file)) }
    /// The client certificate's key, as PEM.
    client_key_data(pem: impl AsRef<[u8]>)
        { this.user_fields.client_key_data = this.needed("client-key-data", pem.as_ref()).into() }
    /// A bearer token, in place of the user's credentials.
    token(token: impl Into<Secret>) as "--token" "TOKEN" Secret
        { this.user_fields.token = this.needed("token", token.into().expose()).into() }
    /// The file of a bearer token, in place of the user's credentials. It is read again for each request.
    token_file(file: impl AsRef<Path>)
        { this.user_fields.token_file = this.needed("tokenFile", path_text(file)) }
    /// The name for basic authentication, in place of the user's credentials.
    username(name: impl Into<String>) as "--username" "NAME" Text
        { this.user_fields.username = this.needed("username", name.into()) }
    /// The password for basic authentication.
    password(password: impl Into<Secret>) as "--password" "PASSWORD" Secret
        { this.user_fields.password = this.needed("password", password.into().expose()).into() }
    /// A credential plugin, in place of the user's credentials.
    exec(plugin: Exec) { this.user_fields.exec = Some(plugin) }

    /// The user to impersonate.
    as_user(name: impl Into<String>) as "--as" "USER" Text
        { this.user_fields.as_user = this.needed("as", name.into()) }
    /// The UID to impersonate.
    as_uid(uid: impl Into<String>) as "--as-uid" "UID" Text
        { this.user_fields.as_uid = this.needed("as-uid", uid.into()) }
    /// The Kubernetes groups to impersonate.
    as_groups(groups: impl IntoIterator<Item = impl Into<String>>) as "--as-group" "GROUP" List
        { this.user_fields.as_groups = groups.into_iter().map(Into::into).collect() }
    /// One more attribute of the impersonated user.
    as_user_extra(key: impl Into<String>, value: impl Into<String>) as "--as-user-extra" "KEY=VALUE" Pairs
        { this.user_fields.as_user_extra.entry(key.into()).or_default().push(value.into()) }

    /// How long a request may take, such as 30s.
    request_timeout(timeout: Duration) as "--request-timeout" "DURATION" Timeout
        { this.request_timeout = timeout }
    /// How long a plugin without a terminal may run. The default is five minutes, and zero means for ever.
    plugin_timeout(timeout: Duration) as "--plugin-timeout" "DURATION" Duration
        { this.plugin_timeout = Some(timeout) }
    /// Keep the plugin's reply for other processes, until shortly before it expires.
    cache_plugin(cache: bool) as "--cache-plugin" "BOOL" Switch { this.cache_plugin = cache }
    /// Which plugins may run. By default the user's kuberc file decides.
    plugin_policy(policy: PluginPolicy) { this.plugin_policy = Some(policy) }
}

impl Overrides {
    /// No overrides.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says that these overrides came from flags that are spelled as kubectl's. Faults, warnings and
    /// explanations then name `--as`, in place of `as_user`.
    #[must_use]
    pub fn named_as_flags(self) -> Self {
        Self { spelling: Spelling::Flags, ..self }
    }

    /// Passes `value` on, and remembers whether the setting `key` is now blank.
    fn needed<T: AsRef<[u8]>>(&mut self, key: &'static str, value: T) -> T {
        if is_blank(value.as_ref()) {
            self.blank.insert(key);
        } else {
            self.blank.remove(key);
        }
        value
    }

    /// A fault for each setting that says whom to act as, and is empty.
    pub(super) fn blank_settings(&self) -> Vec<Fault> {
        let User { as_groups, as_user_extra, .. } = &self.user_fields;
        let mut keys = self.blank.clone();
        if as_groups.iter().any(is_blank) {
            keys.insert("as-groups");
        }
        if as_user_extra.iter().any(|(key, values)| is_blank(key) || values.iter().any(is_blank)) {
            keys.insert("as-user-extra");
        }
        let fault = |key| {
            Fault::invalid(format!("{} is empty", self.source(key)))
                .remedy("check where its value comes from, or leave it out")
        };
        keys.into_iter().map(fault).collect()
    }

    pub(crate) fn source(&self, key: &'static str) -> Source {
        if let Some((_, source)) = self.sources.iter().find(|(field, _)| *field == key) {
            return source.clone();
        }
        match (self.spelling, key) {
            (Spelling::Flags, "as-groups") => Source::Flag("as-group"),
            (Spelling::Flags, _) => Source::Flag(key),
            (_, "as") => Source::Method("as_user".into()),
            (_, "tokenFile") => Source::Method("token_file".into()),
            (Spelling::Keywords, _) => {
                Source::Method(key.trim_end_matches("-data").replace('-', "_"))
            }
            (Spelling::Methods, _) => Source::Method(key.replace('-', "_")),
        }
    }
}

fn is_blank(value: impl AsRef<[u8]>) -> bool {
    value.as_ref().trim_ascii().is_empty()
}

fn path_text(path: impl AsRef<Path>) -> String {
    path.as_ref().to_string_lossy().into_owned()
}

/// Reads kubectl's `--request-timeout`: whole seconds, or a duration with no unit above hours.
///
/// ```
/// use kubeconf_core::bindings::parse_timeout;
///
/// assert_eq!(parse_timeout("1.5s")?.as_millis(), 1500);
/// assert!(parse_timeout("1.5").is_err() && parse_timeout("1d").is_err());
/// # Ok::<(), kubeconf_core::Error>(())
/// ```
pub fn parse_timeout(text: &str) -> Result<Duration> {
    let has_go_units = text.chars().all(|c| c.is_ascii_digit() || "+.hmsnuµ".contains(c));
    let is_bare_fraction = text.contains('.') && !text.ends_with(['h', 'm', 's']);
    crate::text::duration::parse(if text.is_empty() { "0" } else { text })
        .ok()
        .filter(|_| has_go_units && !is_bare_fraction)
        .ok_or_else(|| {
            Fault::invalid(format!("{text:?} is not a timeout"))
                .remedy("write it like 30, 1.5s or 1m30s")
                .into()
        })
}
