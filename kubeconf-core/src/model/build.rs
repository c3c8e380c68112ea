//! Building a kubeconfig in code. Every field can also be assigned to.

use super::{
    Cluster, Context, Exec, ExecVariable, InteractiveMode, Kubeconfig, Secret, UnknownFields, User,
};

/// Defines methods that change `$this` and return it.
macro_rules! builders {
    ($this:ident: $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(self, $($argument: $type),*) -> Self {
            let mut $this = self;
            $body;
            $this
        }
    )*};
}

pub(crate) use builders;

impl Kubeconfig {
    /// A kubeconfig without entries.
    pub fn new() -> Self {
        Self::default()
    }

    builders! { config:
        /// Adds a cluster, in place of any with that name.
        cluster(name: impl Into<String>, cluster: Cluster) { config.clusters.insert(name.into(), cluster) }
        /// Adds a user, in place of any with that name.
        user(name: impl Into<String>, user: User) { config.users.insert(name.into(), user) }
        /// Adds a context, in place of any with that name.
        context(name: impl Into<String>, context: Context) { config.contexts.insert(name.into(), context) }
        /// Chooses the context to use when none is asked for.
        current_context(name: impl Into<String>) { config.current_context = name.into() }
    }
}

impl Cluster {
    /// The cluster at this URL. Until it is given a CA, the system's are trusted.
    pub fn new(server: impl Into<String>) -> Self {
        Self { server: server.into(), ..Self::default() }
    }

    builders! { cluster:
        /// Refers to a file of CA certificates.
        certificate_authority(path: impl Into<String>) { cluster.certificate_authority = path.into() }
        /// Embeds CA certificates, given as PEM.
        certificate_authority_data(pem: impl AsRef<[u8]>) { cluster.certificate_authority_data = pem.as_ref().into() }
        /// Expects this name in the server's certificate.
        tls_server_name(name: impl Into<String>) { cluster.tls_server_name = name.into() }
        /// Sends every request through a proxy.
        proxy_url(url: impl Into<String>) { cluster.proxy_url = url.into() }
    }
}

impl User {
    /// A user without credentials.
    pub fn new() -> Self {
        Self::default()
    }

    builders! { user:
        /// Sets a bearer token.
        token(token: impl Into<Secret>) { user.token = token.into() }
        /// Refers to a file that holds a bearer token.
        token_file(path: impl Into<String>) { user.token_file = path.into() }
        /// Refers to the files of a client certificate and its key.
        certificate(certificate: impl Into<String>, key: impl Into<String>) {
            (user.client_certificate, user.client_key) = (certificate.into(), key.into())
        }
        /// Embeds a client certificate and its key, given as PEM.
        certificate_data(certificate: impl AsRef<[u8]>, key: impl AsRef<[u8]>) {
            (user.client_certificate_data, user.client_key_data) = (certificate.as_ref().into(), key.as_ref().into())
        }
        /// Logs in through a credential plugin.
        exec(plugin: Exec) { user.exec = Some(plugin) }
        /// Impersonates another user.
        as_user(name: impl Into<String>) { user.as_user = name.into() }
    }
}

impl Context {
    /// The context that joins the cluster and the user with these names.
    pub fn new(cluster: impl Into<String>, user: impl Into<String>) -> Self {
        Self { cluster: cluster.into(), user: user.into(), ..Self::default() }
    }

    builders! { context:
        /// Sets the namespace of requests that name none.
        namespace(name: impl Into<String>) { context.namespace = name.into() }
    }
}

impl Exec {
    /// A plugin that speaks [`V1`](Self::V1), and may use the terminal if there is one.
    pub fn new(command: impl Into<String>) -> Self {
        Self {
            command: command.into(),
            api_version: Self::V1.into(),
            interactive_mode: Some(InteractiveMode::IfAvailable),
            ..Self::default()
        }
    }

    builders! { exec:
        /// Adds an argument.
        arg(argument: impl Into<String>) { exec.args.get_or_insert_default().push(argument.into()) }
        /// Adds arguments.
        args(arguments: impl IntoIterator<Item = impl Into<String>>) {
            exec = arguments.into_iter().fold(exec, Self::arg)
        }
        /// Adds a variable to the plugin's environment.
        env(name: impl Into<String>, value: impl Into<Secret>) {
            exec.env.get_or_insert_default().push(ExecVariable::new(name, value))
        }
        /// Sets the protocol that the plugin speaks.
        api_version(version: impl Into<String>) { exec.api_version = version.into() }
        /// Says whether the plugin may use the terminal.
        interactive_mode(mode: InteractiveMode) { exec.interactive_mode = Some(mode) }
        /// Says what to tell a user who lacks the program.
        install_hint(hint: impl Into<String>) { exec.install_hint = hint.into() }
    }
}

impl ExecVariable {
    /// A variable with this name and value.
    pub fn new(name: impl Into<String>, value: impl Into<Secret>) -> Self {
        Self { name: name.into(), value: value.into(), unknown_fields: UnknownFields::default() }
    }
}
