//! A plugin's command line and variables. A secret can look like anything, so only what is known to
//! be public stays.

use super::fields;
use crate::text::{REDACTED, has_secret, is_secret_field};

/// What the subcommands of the common plugins are made of, as in `get-token`.
const SUBCOMMANDS: &str = "access api auth authenticate ce cli cloud cluster clusters config \
    container create credential credentials eks exec fetch generate get helper id json k8s kube \
    kubeconfig kubectl kubelogin kubernetes login managed oidc pinniped plugin print run sso token \
    whoami yaml";

/// How the name of a flag ends if it says where something is, as `--token-cache-dir` does.
const PLACE_FLAGS: &str = "dir endpoint file kubeconfig path storage type url";

/// How the name of any other flag ends if its value is public.
const PUBLIC_FLAGS: &str = "address arn audience authority cluster config context email \
    environment format hostname i id issuer location login method mode n name namespace o output \
    port profile project provider proxy r region role scope scopes server subscription tenant \
    timeout username version zone";

/// A variable's name, or its last words, if its value is public.
const PUBLIC_VARIABLES: &str = "ACTIVE_CONFIG_NAME CLIENT_ID CLOUDSDK_CONFIG CLUSTER CLUSTER_NAME \
    CONFIG_DIR CONFIG_FILE CORE_ACCOUNT CREDENTIALS_FILE HOME KUBECONFIG LOGIN_METHOD PATH PROFILE \
    PROJECT REGION REGIONAL_ENDPOINTS ROLE_ARN SUBSCRIPTION_ID TENANT_ID ZONE";

/// Whether the variable is plainly no secret, as `AWS_PROFILE` is.
pub(super) fn is_public_variable(name: &str, value: &str) -> bool {
    let is_ending = |ending| {
        name.strip_suffix(ending).is_some_and(|start| start.is_empty() || start.ends_with('_'))
    };
    // A space may be where YAML has joined a wrongly indented line to the value.
    PUBLIC_VARIABLES.split(' ').any(is_ending)
        && !name.contains(['=', ':'])
        && !value.contains(char::is_whitespace)
        && fields::path(value) == value
}

/// The program, without any arguments that were written after it.
pub(crate) fn command(command: &str) -> String {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let mut words = command.split(' ');
    let first = words.next().unwrap_or_default();
    let is_argument = |word: &str| {
        (word.starts_with(['-', '/']) && word != "-")
            || word.contains([':', '=', '@', '?', '$', '"'])
    };
    let is_path = first.contains(SEPARATORS)
        && !words.any(is_argument)
        && command.rsplit(SEPARATORS).next().is_some_and(|name| !name.contains(' '));
    if has_secret(command) || first.split_once('=').is_some_and(|(name, _)| !name.contains('/')) {
        REDACTED.into()
    } else if is_path {
        fields::text(command).into()
    } else {
        fields::word(command).into()
    }
}

pub(super) fn redact(arguments: &mut [String]) {
    // The flag whose value the next argument may be.
    let mut open_flag = String::new();
    for argument in arguments {
        let previous = std::mem::take(&mut open_flag);
        let (name, value) = argument
            .split_once('=')
            .map_or((&**argument, None), |(name, value)| (name, Some(value)));
        let may_be_secret = is_about_a_secret(&previous);
        *argument = match value {
            _ if !may_be_secret && is_subcommand(argument) => continue,
            _ if !is_flag(name) || (may_be_secret && !is_known_flag(name)) => {
                masked_value(&previous, argument)
            }
            Some(value) => format!("{name}={}", masked_value(name, value)),
            None => {
                open_flag = name.into();
                continue;
            }
        };
    }
}

fn masked_value(flag: &str, value: &str) -> String {
    let is_url = value.starts_with("https://") || value.starts_with("http://");
    match value {
        "" | "true" | "false" => value.into(),
        _ if !has_public_value(flag) => REDACTED.into(),
        _ if is_url => fields::url(value).into(),
        _ => fields::path(value).into(),
    }
}

fn is_flag(name: &str) -> bool {
    let is_name = |text: &str| {
        text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
    };
    match (name.strip_prefix("--"), name.strip_prefix('-')) {
        (Some(long), _) => is_name(long),
        // `-phunter2` is a flag and its value, while Go's `-client-id` is one flag.
        (_, Some(short)) => short.len() == 1 || (is_name(short) && is_known_flag(name)),
        _ => false,
    }
}

fn is_known_flag(name: &str) -> bool {
    let last = name.rsplit(['-', '_']).next().unwrap_or_default();
    [SUBCOMMANDS, PLACE_FLAGS, PUBLIC_FLAGS, "key password secret"]
        .iter()
        .any(|words| is_among(words, last))
}

fn has_public_value(flag: &str) -> bool {
    let last = flag.rsplit(['-', '_']).next().unwrap_or_default();
    is_among(PLACE_FLAGS, last) || (is_among(PUBLIC_FLAGS, last) && !is_about_a_secret(flag))
}

/// This is true of `--secret-id`, whose last word alone would make it public.
fn is_about_a_secret(flag: &str) -> bool {
    flag == "-p" || flag.split(['-', '_']).any(|word| word == "key" || is_secret_field(word))
}

fn is_subcommand(argument: &str) -> bool {
    argument.split(['-', '_']).all(|word| is_among(SUBCOMMANDS, word))
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}
