//! `generate`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use kubeconf_core::bindings::{GenerateSettings as Settings, terraform};
use kubeconf_core::client::access::Grant;
use kubeconf_core::generate::Oidc;
use kubeconf_core::host::{self, Generated, Host};
use kubeconf_core::model::Exec;
use kubeconf_core::{Result, text};

use crate::edit::fields::{pairs, split_at_commas};
use crate::edit::writing::{Writing, describe};
use crate::output;

#[derive(Args)]
pub struct Arguments {
    /// Read the cluster and its credentials from YAML or JSON, in place of flags; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "Flags")]
    options: Option<PathBuf>,
    /// The file to put the entries in. Without it the result is printed, with its secrets
    #[arg(long, visible_alias = "kubeconfig", value_name = "FILE")]
    into: Option<PathBuf>,
    /// Give the context this user and make it current, even if the file has a current one
    #[arg(long)]
    use_context: bool,
    /// Replace entries that seem to be another cluster's, and the context's user
    #[arg(long)]
    overwrite: bool,
    /// Write nothing, and print the file's server and CA and whether its certificate is due, for Terraform
    #[arg(long, requires = "into", conflicts_with = "via")]
    lookup: bool,
    /// Tells --lookup that the certificate is issued, and not copied from files
    #[arg(long, requires = "lookup", hide = true)]
    issued: bool,
    #[command(flatten)]
    writing: Writing,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Args)]
struct Flags {
    /// The cluster's domain, which names the entries [default with --via: the cluster's name there]
    #[arg(required_unless_present_any = ["options", "via"])]
    domain: Option<String>,
    /// Whose entry this is, and an issued certificate's common name [default without --via: admin]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The context's namespace, and that of --service-account
    #[arg(short, long)]
    namespace: Option<String>,
    /// The API server's address [default: that of --via, or else https://api.DOMAIN]
    #[arg(short, long, value_name = "URL")]
    server: Option<String>,
    /// The name to expect in the server's certificate
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
    /// An http, https or socks5 proxy
    #[arg(long, value_name = "URL")]
    proxy_url: Option<String>,
    /// The CA certificates to trust, or `system` for the system's [default: those of --via or --ca-cert, or else the system's]
    #[arg(long, value_name = "FILE")]
    certificate_authority: Option<PathBuf>,
    /// Refer to existing certificates and keys by path, and do not copy them
    #[arg(long)]
    no_embed: bool,

    /// Have the cluster in this admin's kubeconfig give access to --user or --service-account
    #[arg(long, value_name = "KUBECONFIG", help_heading = "Credentials")]
    via: Option<PathBuf>,
    /// The admin's context in that file [default: its current one]
    #[arg(long, value_name = "NAME", requires = "via", help_heading = "Credentials")]
    context: Option<String>,
    /// Get a token of this existing ServiceAccount
    #[arg(long, value_name = "NAME", requires = "via", help_heading = "Credentials")]
    service_account: Option<String>,
    /// Issue a certificate with this CA
    #[arg(long, value_name = "FILE", help_heading = "Credentials")]
    ca_cert: Option<PathBuf>,
    /// That CA's key
    #[arg(long, value_name = "FILE", help_heading = "Credentials")]
    ca_key: Option<PathBuf>,
    /// The Kubernetes groups of the issued certificate, such as system:masters, split at commas; may be repeated
    #[arg(long, help_heading = "Credentials")]
    group: Vec<String>,
    /// How long the issued certificate or token lasts [default: 18h]
    #[arg(long, value_name = "DURATION", help_heading = "Credentials")]
    lifetime: Option<String>,
    /// Keep the certificate or token that the file has, while it has longer than this left
    #[arg(long, value_name = "DURATION", help_heading = "Credentials")]
    renew_before: Option<String>,
    /// An existing certificate
    #[arg(long, value_name = "FILE", help_heading = "Credentials")]
    client_certificate: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE", help_heading = "Credentials")]
    client_key: Option<PathBuf>,
    /// Copy a token from a file; - is standard input
    #[arg(long, value_name = "FILE", help_heading = "Credentials")]
    token_from: Option<PathBuf>,
    /// A file that clients read the token from
    #[arg(long, value_name = "FILE", help_heading = "Credentials")]
    token_file: Option<PathBuf>,
    /// A credential plugin
    #[arg(long, value_name = "COMMAND", help_heading = "Credentials")]
    exec_command: Option<String>,
    /// The plugin's arguments, split at commas; may be repeated
    #[arg(
        long,
        value_name = "ARGUMENT",
        allow_hyphen_values = true,
        requires = "exec_command",
        help_heading = "Credentials"
    )]
    exec_arg: Vec<String>,
    /// A variable for the plugin
    #[arg(long, value_name = "KEY=VALUE", requires = "exec_command", help_heading = "Credentials")]
    exec_env: Vec<String>,
    /// Read a variable for the plugin from a file; - is standard input
    #[arg(long, value_name = "KEY=FILE", requires = "exec_command", help_heading = "Credentials")]
    exec_env_from: Vec<String>,
    /// The plugin's protocol [default: client.authentication.k8s.io/v1]
    #[arg(long, value_name = "VERSION", requires = "exec_command", help_heading = "Credentials")]
    exec_api_version: Option<String>,
    /// Log in to this OpenID Connect issuer through kubelogin
    #[arg(long, value_name = "URL", help_heading = "Credentials")]
    oidc_issuer_url: Option<String>,
    /// The OIDC client's id
    #[arg(long, value_name = "ID", requires = "oidc_issuer_url", help_heading = "Credentials")]
    oidc_client_id: Option<String>,
    /// Read the OIDC client's secret from a file; - is standard input
    #[arg(long, value_name = "FILE", requires = "oidc_issuer_url", help_heading = "Credentials")]
    oidc_client_secret_from: Option<PathBuf>,
    /// The scopes to ask for beside openid, split at commas; may be repeated
    #[arg(
        long,
        value_name = "SCOPE",
        value_delimiter = ',',
        requires = "oidc_issuer_url",
        help_heading = "Credentials"
    )]
    oidc_scope: Vec<String>,
    /// The CA certificates of the issuer's server
    #[arg(long, value_name = "FILE", requires = "oidc_issuer_url", help_heading = "Credentials")]
    oidc_ca: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut options = match &self.options {
            Some(file) => Settings::parse(host::read_argument(file)?)
                .map_err(|error| error.in_file(host::argument_name(file)))?,
            None => self.flags.read()?,
        };
        options.into = self.into.or(options.into);
        if let Some(file) = options.into.as_deref().filter(|_| self.lookup) {
            let found = terraform::lookup(file, &options, self.issued, Host)?;
            return output::print(&text::to_json(&found)?).map(|()| ExitCode::SUCCESS);
        }
        options.use_context |= self.use_context;
        options.overwrite |= self.overwrite;
        let edit = self.writing.options();
        let (options, grant) = options.request_options(None, edit.dry_run, edit.cancel.clone())?;
        let code = match host::generate(&options, edit)? {
            Generated::Document(document) => {
                output::warnings(&[options.all_warnings(), document.warnings()].concat());
                self.writing.print_unsaved(&document)
            }
            Generated::Saved(mut saved) => {
                output::name_flags_in(&mut saved.edit.warnings);
                self.writing.report(&saved, &saved.edit, || describe(&saved.edit))
            }
        }?;
        if let Some(grant) = grant {
            report(&grant);
        }
        Ok(code)
    }
}

/// Says who has signed in, until when, and how to give them rights.
fn report(grant: &Grant) {
    let Grant { user, groups, not_after, namespace, rolebinding, .. } = grant;
    output::warnings(&grant.warnings);
    let groups = if groups.is_empty() { String::new() } else { format!(" in {groups:?}") };
    output::message(format_args!(
        "Signed in as {user:?}{groups}. The access lasts until {not_after}.\n\
         To give it the right to edit the namespace {namespace:?}, run:\n  {rolebinding}"
    ));
}

impl Flags {
    fn read(self) -> Result<Settings> {
        let secret = |file: Option<PathBuf>| file.as_deref().map(host::read_secret).transpose();
        let args = split_at_commas("--exec-arg", &self.exec_arg)?;
        let env = pairs("--exec-env", &self.exec_env, &self.exec_env_from)?;
        let client_secret = secret(self.oidc_client_secret_from)?;
        let mut groups = split_at_commas("--group", &self.group)?;
        // An empty flag, as from an unset variable, is an empty name, which is refused.
        groups.extend(self.group.iter().find(|flag| flag.is_empty()).cloned());
        Ok(Settings {
            domain: self.domain.unwrap_or_default(),
            server: self.server,
            tls_server_name: self.tls_server_name,
            proxy_url: self.proxy_url,
            certificate_authority: self.certificate_authority,
            embed: Some(!self.no_embed),
            user: self.user,
            namespace: self.namespace,
            via: self.via,
            context: self.context,
            service_account: self.service_account,
            ca_cert: self.ca_cert,
            ca_key: self.ca_key,
            groups,
            lifetime: self.lifetime,
            renew_before: self.renew_before,
            client_certificate: self.client_certificate,
            client_key: self.client_key,
            token: secret(self.token_from)?,
            token_file: self.token_file,
            exec: self.exec_command.map(|command| {
                let version = self.exec_api_version.unwrap_or_default();
                let env = env.into_iter().filter_map(|(name, value)| Some((name, value?)));
                let exec = Exec::new(command).args(args).api_version(version);
                env.fold(exec, |exec, (name, value)| exec.env(name, value))
            }),
            oidc: self.oidc_issuer_url.map(|issuer_url| Oidc {
                issuer_url,
                client_id: self.oidc_client_id.unwrap_or_default(),
                client_secret,
                scopes: self.oidc_scope,
                certificate_authority: self.oidc_ca,
                certificate_authority_pem: None,
            }),
            ..Settings::default()
        })
    }
}
