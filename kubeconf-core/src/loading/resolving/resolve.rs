//! From a merged configuration and overrides to a target.

use std::path::PathBuf;
use std::time::Duration;

use super::applying_overrides::Layered;
use super::entries_on_disk::Entries;
use super::overrides::Spelling;
use super::paths::Paths;
use super::selection::{Selected, Selection, select};
use super::server::{Scheme, Server};
use super::validate;
use crate::loading::explaining::trace::{Cause, Source};
use crate::loading::plugins::plugin::PLUGIN_EXTENSION;
use crate::loading::plugins::shared_run::Runs;
use crate::loading::sources::pod::Pod;
use crate::loading::sources::untrusted;
use crate::loading::{
    Authentication, ClientCertificate, Environment, Impersonation, Loaded, Overrides, Pem, Plugin,
    Target,
};
use crate::model::{Cluster, Exec, User};
use crate::text::Url;
use crate::{Error, Fault, FaultCode, Result, Secret};

const PLUGIN_TIMEOUT: Duration = Duration::from_secs(300);

pub(crate) struct Request<'a> {
    pub(crate) loaded: &'a Loaded,
    /// Weakest first.
    pub(crate) layers: &'a [&'a Overrides],
    pub(crate) convention: Convention,
}

/// Whose rules apply, where they differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Convention {
    Kubectl,
    /// A Terraform provider takes no namespace from a context or pod, and no `KUBERNETES_MASTER`.
    Provider,
}

impl Loaded {
    /// The server and identity that kubectl would use, given `overrides`. No plugin is run.
    ///
    /// ```
    /// use kubeconf_core::{LoadingRules, Overrides, loading::Snapshot};
    ///
    /// let loaded = LoadingRules::text("
    /// clusters: [{name: east, cluster: {server: 'https://east.example.org'}}]
    /// contexts: [{name: prod, context: {cluster: east}}]
    /// ").load_in(Snapshot::default())?;
    /// let target = loaded.resolve(&Overrides::new().context("prod").namespace("web"))?;
    /// assert_eq!((&*target.server, &*target.namespace), ("https://east.example.org", "web"));
    /// # Ok::<(), kubeconf_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// All the faults of the selected context, cluster and user are reported together.
    ///
    /// | Code | Cause |
    /// |---|---|
    /// | `NoConfiguration`, `NoCurrentContext` | Nothing says which server to use |
    /// | `ContextNotFound`, `ClusterNotFound`, `UserNotFound` | No file defines a name that is used |
    /// | `ShadowedEntry` | An earlier file hides the context's own cluster or user with one that is meant for something else |
    /// | `Untrusted` | An untrusted kubeconfig names a local file or a plugin |
    /// | `FileNotFound`, `PermissionDenied`, `Io` | A CA, certificate, key or token file cannot be read |
    /// | `InvalidValue`, `UnusableCredential`, `Expired` | A setting or a token cannot be used, or an override of the identity is empty |
    pub fn resolve(&self, overrides: &Overrides) -> Result<Target> {
        Request { loaded: self, layers: &[overrides], convention: Convention::Kubectl }.resolve()
    }
}

impl Request<'_> {
    pub(crate) fn resolve(&self) -> Result<Target> {
        self.target().map_err(|error| {
            let error = self.loaded.explain(error);
            let has_flags = self.layers.iter().any(|layer| layer.spelling == Spelling::Flags);
            if has_flags { error.with_flags() } else { error }
        })
    }

    fn target(&self) -> Result<Target> {
        Error::check(self.layers.iter().flat_map(|layer| layer.blank_settings()).collect())?;
        let mut layered = Layered::default();
        let mut selection = select(self.loaded, self.layers, &mut layered.trace)?;
        let pod = self.loaded.is_trusted.then(|| Pod::detect(self.environment())).flatten();
        self.apply_source(&mut layered, &mut selection, pod.as_ref());
        self.layers.iter().for_each(|layer| layered.apply_overrides(layer));
        let namespace = self.namespace(&mut layered, &selection, pod.as_ref());

        if !self.loaded.is_trusted {
            refuse_local_references(&layered, &selection)?;
        }
        let paths = Paths { environment: self.environment(), selection: &selection };
        let server = self.validate(&layered, &paths)?;
        Error::check(layered.lone_halves())?;
        if server.scheme != Scheme::Https {
            layered.drop_for_http();
        }
        layered.drop_unused_credentials(server.login.is_some());
        let authentication = self.authentication(&mut layered, server.login, &paths)?;

        let mut timeout = Duration::ZERO;
        for layer in self.layers {
            let key = "request-timeout";
            layered.trace.set(key, &mut timeout, &layer.request_timeout, || layer.source(key));
        }
        let Layered { cluster, user, .. } = &layered;
        let pem = |key, file, data: &[u8]| {
            paths
                .of(&layered, key, file)
                .map(Pem::File)
                .or_else(|| (!data.is_empty()).then(|| Pem::Data(data.into())))
        };
        let certificate =
            pem("client-certificate", &user.client_certificate, &user.client_certificate_data);
        let key = pem("client-key", &user.client_key, user.client_key_data.expose());
        let mut target = Target {
            context: if_set(&selection.context.name),
            cluster: if_set(&selection.cluster.name),
            user: if_set(&selection.user.name),
            server: server.url,
            namespace,
            tls_server_name: if_set(&cluster.tls_server_name),
            insecure_skip_tls_verify: cluster.insecure_skip_tls_verify,
            certificate_authority: pem(
                "certificate-authority",
                &cluster.certificate_authority,
                &cluster.certificate_authority_data,
            ),
            proxy_url: if_set(&cluster.proxy_url).map(Into::into),
            disable_compression: cluster.disable_compression,
            timeout: (!timeout.is_zero()).then_some(timeout),
            client_certificate: certificate
                .zip(key)
                .map(|(certificate, key)| ClientCertificate { certificate, key }),
            authentication,
            impersonation: Impersonation::of(user),
            trace: layered.trace,
            environment: self.loaded.environment.clone(),
            damaged_user: selection
                .user
                .entry
                .map(|user| &user.origin)
                .filter(|origin| origin.is_damaged())
                .cloned(),
            entries: None,
        };
        target.entries = Some(Entries::of(&target, &selection, self.loaded.is_trusted).into());
        Ok(target)
    }

    /// Where the Authorization header comes from, once the unused credentials are gone.
    fn authentication(
        &self,
        layered: &mut Layered,
        url_login: Option<(String, Secret)>,
        paths: &Paths<'_>,
    ) -> Result<Option<Authentication>, Fault> {
        let user = &paths.selection.user;
        if let Some((username, password)) = url_login {
            let source = layered.trace.source("server").clone();
            layered.trace.record("username", source.clone());
            layered.trace.record("password", source);
            return Ok(Some(Authentication::Basic { username, password }));
        }
        if let Some(exec) = layered.user.exec.take() {
            let file = exec.command_path(paths.origin(layered, "exec"));
            let file = file.map(|path| self.environment().absolute(&path));
            let plugin = self.plugin(exec, file, user.masked_name(), layered);
            return Ok(Some(Authentication::Plugin(plugin)));
        }
        let token_file = paths.of(layered, "tokenFile", &layered.user.token_file);
        layered.authentication(token_file, user, self.loaded.is_trusted, self.environment())
    }

    fn plugin(&self, exec: Exec, file: Option<PathBuf>, user: String, layered: &Layered) -> Plugin {
        let layers = self.layers;
        let timeout =
            layers.iter().rev().find_map(|layer| layer.plugin_timeout).unwrap_or(PLUGIN_TIMEOUT);
        Plugin {
            exec,
            file,
            timeout: (!timeout.is_zero()).then_some(timeout),
            runs: Runs::default(),
            is_cached: layers.iter().any(|layer| layer.cache_plugin),
            source: layered.trace.source("exec").clone(),
            user,
            policy: layers.iter().rev().find_map(|layer| layer.plugin_policy.clone()),
            cluster_config: layered.cluster.extensions.get(PLUGIN_EXTENSION).cloned(),
        }
    }

    fn is_kubectl(&self) -> bool {
        self.convention == Convention::Kubectl
    }

    fn environment(&self) -> &dyn Environment {
        &*self.loaded.environment
    }

    /// Starts from what overrides then change: the defaults and the selected entries, or else the pod.
    fn apply_source(
        &self,
        layered: &mut Layered,
        selection: &mut Selection<'_>,
        pod: Option<&Pod<'_>>,
    ) {
        for layer in self.layers {
            layered.apply_cluster(&layer.cluster_defaults, |key| match layer.source(key) {
                Source::Flag(_) | Source::Method(_) => Source::Default,
                stated => stated,
            });
        }
        let names_a_server = selection.cluster.entry.is_some()
            || self.layers.iter().any(|layer| !layer.cluster_fields.server.is_empty());
        let may_use_master = self.is_kubectl() && self.loaded.is_trusted && !names_a_server;
        let master =
            may_use_master.then(|| self.environment().text_variable("KUBERNETES_MASTER")).flatten();
        // kubectl turns to the pod unless it has credentials to send to KUBERNETES_MASTER.
        let mut users =
            self.layers.iter().map(|layer| &layer.user_fields).chain(selection.user.entry);
        let logs_in_at_master =
            master.as_ref().is_some_and(|url| Url::split(url).has_scheme("https"))
                && users.any(User::has_credentials);
        // kubectl would act as the pod, and not as the user that was asked for.
        let names_a_user = self.names_a_user();
        if let Some(pod) = pod.filter(|_| !names_a_server && !logs_in_at_master && !names_a_user) {
            let cause = Cause {
                key: "server",
                rule: "with no cluster selected, the pod's own identity is used",
            };
            layered.trace.discard("user", &mut selection.user.name, cause);
            selection.user.entry = None;
            layered.apply_cluster(&pod.cluster(), |_| Source::Pod);
            return layered.apply_user(&pod.user(), |_| Source::Pod);
        }
        if let Some(server) = master {
            layered.apply_cluster(&Cluster { server, ..Cluster::default() }, |_| {
                Source::Variable("KUBERNETES_MASTER")
            });
        }
        if let Some(cluster) = selection.cluster.entry {
            layered.apply_cluster(cluster, |key| Source::File(cluster.origin.location_of(key)));
        }
        if let Some(user) = selection.user.entry {
            layered.apply_user(user, |key| Source::File(user.origin.location_of(key)));
        }
    }

    fn namespace(
        &self,
        layered: &mut Layered,
        selection: &Selection<'_>,
        pod: Option<&Pod<'_>>,
    ) -> String {
        let mut namespace = String::new();
        let mut set = |value: &String, source| {
            layered.trace.set("namespace", &mut namespace, value, || source)
        };
        // The pod's namespace counts even when the server comes from a file.
        if let Some((value, source)) = pod.filter(|_| self.is_kubectl()).map(Pod::namespace) {
            set(&value, source);
        }
        if let Some(context) = selection.context.entry.filter(|_| self.is_kubectl()) {
            set(&context.namespace, Source::File(context.origin.location_of("namespace")));
        }
        for layer in self.layers {
            set(&layer.namespace, layer.source("namespace"));
        }
        if namespace.is_empty() { "default".into() } else { namespace }
    }

    fn validate(&self, layered: &Layered, paths: &Paths<'_>) -> Result<Server> {
        let Layered { cluster, user, trace } = layered;
        let server = Server::parse(&cluster.server);
        let mut of_cluster = validate::cluster(cluster);
        let mut of_user = validate::user(user);
        of_cluster.extend(paths.unreadable(
            layered,
            "certificate-authority",
            &cluster.certificate_authority,
        ));
        if user.has_certificate() {
            of_user.extend(paths.unreadable(
                layered,
                "client-certificate",
                &user.client_certificate,
            ));
            of_user.extend(paths.unreadable(layered, "client-key", &user.client_key));
        }
        match server.as_ref().map(|server| server.scheme) {
            Ok(Scheme::Https) => {
                of_cluster.extend(validate::cluster_over_tls(cluster));
                of_user.extend(validate::user_over_tls(user));
            }
            Ok(Scheme::Missing) if cluster.has_tls_settings() || user.has_credentials() => {
                of_cluster.push(("server", validate::no_scheme()));
            }
            _ => {}
        }
        let Selection { cluster: selected_cluster, user: selected_user, .. } = paths.selection;
        let mut faults: Vec<_> = selected_cluster.place_all(of_cluster, trace).collect();
        faults.extend(selected_user.place_all(of_user, trace));
        if cluster.server.is_empty() {
            faults.insert(0, self.no_server(selected_cluster));
        }
        Error::check(faults)?;
        Ok(server?)
    }

    fn no_server(&self, cluster: &Selected<'_, Cluster>) -> Fault {
        if let Some(entry) = cluster.entry {
            let fault = cluster.named_in(Fault::invalid("there is no server"));
            let fault = fault.at(entry.origin.location()).remedy("set `server`");
            return validate::in_entry::<Cluster>(&cluster.masked_name(), "server", fault);
        }
        let code = self.loaded.code_without_context();
        let (cause, remedy) = match (self.convention, code) {
            (Convention::Provider, _) => (
                "the provider block selects no cluster",
                "set host, or config_path and config_context",
            ),
            (_, FaultCode::NoConfiguration) => {
                ("no context was found", "set KUBECONFIG, name a file, or give `server`")
            }
            _ => {
                ("no context with a cluster is selected", "set current-context, or give `context`")
            }
        };
        let pod = match (self.loaded.is_trusted, self.names_a_user()) {
            (false, _) => "an untrusted kubeconfig does not fall back to the pod",
            (true, true) => "a pod's own cluster is not used with another user",
            (true, false) => "this is not a pod",
        };
        let looked = self.loaded.where_it_looked();
        Fault::new(code, format!("there is no server: {cause}{looked}, and {pod}")).remedy(remedy)
    }

    fn names_a_user(&self) -> bool {
        self.layers.iter().any(|layer| !layer.user.is_empty())
    }
}

/// Fails if a file or plugin of the kubeconfig's own is still there after the overrides.
fn refuse_local_references(layered: &Layered, selection: &Selection<'_>) -> Result<()> {
    let Layered { cluster, user, trace } = layered;
    let [of_cluster, of_user] = [untrusted::cluster(cluster), untrusted::user(user)]
        .map(|faults| faults.into_iter().filter(|(key, _)| trace.source(key).is_file()).collect());
    let faults = selection.cluster.place_all(of_cluster, trace);
    Error::check(faults.chain(selection.user.place_all(of_user, trace)).collect())
}

fn if_set(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}
