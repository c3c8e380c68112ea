//! Where the common plugins keep their login.
//!
//! All are watched for every plugin, since a script may call any of them. A usual place is watched
//! beside the one that a variable names, since not every library heeds that variable.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::host::system::HOME_VARIABLE;

/// The folders of each tool, and the names in them that have its login and not its logs.
const FOLDERS: [(&str, &str); 7] = [
    ("~/.aws", "config credentials cli/cache login/cache sso/cache"),
    (
        "~/.config/gcloud $APPDATA/gcloud $CLOUDSDK_CONFIG",
        "active_config application_default_credentials.json configurations credentials.db",
    ),
    (
        "~/.azure $AZURE_CONFIG_DIR",
        "azureProfile.json clouds.config config msal_token_cache.bin msal_token_cache.json \
         service_principal_entries.bin service_principal_entries.json",
    ),
    ("~/.azd $AZD_CONFIG_DIR", "auth.json config.json"),
    ("~/.kube/cache $KUBECACHEDIR", "*.json kubelogin oidc-login"),
    ("~/.kube", GKE_CACHE),
    ("~/.tsh $TELEPORT_HOME", "*.yaml current-profile keys"),
];

/// It lies beside the kubeconfig.
const GKE_CACHE: &str = "gke_gcloud_auth_plugin_cache";

/// Files and folders that count as a whole.
const FILES: &str = "/etc/boto.cfg ~/.boto $AWS_CONFIG_FILE $AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE \
    $AWS_CREDENTIAL_FILE $AWS_LOGIN_CACHE_DIRECTORY $AWS_SHARED_CREDENTIALS_FILE \
    $AWS_WEB_IDENTITY_TOKEN_FILE $BOTO_CONFIG \
    $CLOUDSDK_AUTH_ACCESS_TOKEN_FILE $CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE \
    $GOOGLE_APPLICATION_CREDENTIALS \
    $AAD_SERVICE_PRINCIPAL_CLIENT_CERTIFICATE $ARM_CLIENT_CERTIFICATE_PATH \
    $AZURE_CLIENT_CERTIFICATE_PATH $AZURE_FEDERATED_TOKEN_FILE \
    $TELEPORT_IDENTITY_FILE";

/// The flags with which kubelogin, tsh and tbot are given such a file or folder.
const FLAGS: [&str; 6] = [
    "--cache-dir",
    "--client-certificate",
    "--destination-dir",
    "--federated-token-file",
    "--identity",
    "--token-cache-dir",
];

/// The paths to watch for `command`, which gets `variables`, with those that the user has `named`.
pub(super) fn paths(
    command: &Command,
    variables: &BTreeMap<OsString, OsString>,
    named: &[String],
) -> Vec<PathBuf> {
    let variable = |name: &str| variables.get(OsStr::new(name)).filter(|value| !value.is_empty());
    let home = variable(HOME_VARIABLE).map(PathBuf::from).or_else(std::env::home_dir);
    // No shell sees a kubeconfig's arguments, and the AWS CLI expands a `~` itself.
    let from_home = |path: &Path| match (path.strip_prefix("~"), &home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    };
    let place = |written: &str| {
        let Some(name) = written.strip_prefix('$') else {
            return Some(from_home(written.as_ref()));
        };
        match name.split_once('/') {
            Some((name, inside)) => Some(Path::new(variable(name)?).join(inside)),
            None => Some(from_home(variable(name)?.as_ref())),
        }
    };

    let mut paths = Vec::from_iter(named.iter().map(|path| from_home(path.as_ref())));
    paths.extend(FILES.split(' ').filter_map(place));
    for (folders, names) in FOLDERS {
        for folder in folders.split(' ').filter_map(place) {
            paths.extend(names.split(' ').map(|name| folder.join(name)));
        }
    }
    let kubeconfigs = variable("KUBECONFIG").into_iter().flat_map(std::env::split_paths);
    paths.extend(kubeconfigs.map(|file| file.with_file_name(GKE_CACHE)));
    let mut arguments = command.get_args().filter_map(OsStr::to_str).peekable();
    while let Some(argument) = arguments.next() {
        let pair = argument.split_once('=').or_else(|| Some((argument, *arguments.peek()?)));
        let value = pair.filter(|(flag, _)| FLAGS.contains(flag)).map(|(_, value)| value);
        paths.extend(value.map(|path| from_home(path.as_ref())));
    }
    paths.sort();
    paths.dedup();
    paths
}
