//! What the admin is told to do next. Each command can be pasted into a shell.

use jiff::Timestamp;

use super::{Grantee, Via};
use crate::formats::shell;
use crate::text::printable;
use crate::{Error, Fault, Target};

/// The command that lets the grantee work in its namespace.
pub(super) fn rolebinding(via: &Via, admin: &Target) -> String {
    let (name, namespace) = (via.grantee.name(), via.namespace_for(admin));
    let (binding, subject) = match via.grantee {
        // A binding's name can have any character but these.
        Grantee::User(_) => (name.replace(['/', '%'], "-"), format!("--user={name}")),
        Grantee::ServiceAccount(_) => {
            (format!("serviceaccount-{name}"), format!("--serviceaccount={namespace}:{name}"))
        }
    };
    let (binding, namespace) = (format!("edit-{binding}"), format!("--namespace={namespace}"));
    let words = ["create", "rolebinding", &binding, "--clusterrole=edit", &subject, &namespace];
    kubectl(via, admin, &words)
}

pub(super) fn finding_the_ca(via: &Via, admin: &Target) -> String {
    let words = ["get", "configmap", "kube-root-ca.crt", r"-ojsonpath={.data.ca\.crt}"];
    format!(
        "give the cluster's CA as `certificate_authority`; over a network that you trust, \
         `{}` prints it",
        kubectl(via, admin, &words)
    )
}

pub(super) fn shortened(grantee: &Grantee, not_after: Timestamp) -> String {
    let limit = match grantee {
        Grantee::User(_) => "the controller manager's --cluster-signing-duration, or its CA's end",
        Grantee::ServiceAccount(_) => "the API server's --service-account-max-token-expiration",
    };
    format!("the cluster cut the lifetime short, to end on {not_after}; its limit is {limit}")
}

/// Puts a remedy that fits here in place of the signer's, which speaks of an inventory.
pub(super) fn for_refusal(via: &Via, admin: &Target, error: Error) -> Fault {
    let fault = error.into_first();
    let says = |words: &str| fault.message.contains(words);
    let namespace = via.namespace_for(admin);
    let remedy = match &via.grantee {
        Grantee::User(_) if says("approved, but not signed") => {
            "some managed clusters, such as EKS, sign no client certificates, so use \
             `service_account`"
                .into()
        }
        Grantee::User(_) if says("system:masters group is not allowed") => {
            "leave that group out, and bind the user to the role cluster-admin".into()
        }
        Grantee::User(_) if says("403 Forbidden") => {
            "use the kubeconfig of someone who may create, get and approve \
             certificatesigningrequests for the signer kubernetes.io/kube-apiserver-client"
                .into()
        }
        Grantee::ServiceAccount(_) if says("403 Forbidden") => format!(
            "use the kubeconfig of someone who may create serviceaccounts/token in {namespace:?}"
        ),
        Grantee::ServiceAccount(name) if says("not found (404") => {
            let in_namespace = format!("--namespace={namespace}");
            let account = kubectl(via, admin, &["create", "serviceaccount", name, &in_namespace]);
            if says(&format!("namespaces {namespace:?}")) {
                let namespace = kubectl(via, admin, &["create", "namespace", namespace]);
                format!("make both with `{namespace} && {account}`")
            } else {
                format!("make it with `{account}`")
            }
        }
        _ => return fault,
    };
    fault.remedy(remedy)
}

/// For a credential that the cluster has issued, and then does not take.
pub(super) fn for_rejection(grantee: &Grantee, fault: Fault) -> Fault {
    match grantee {
        Grantee::User(_) => fault.remedy(
            "a managed cluster, or a proxy that ends TLS, may take no client certificates, \
             so use `service_account`",
        ),
        Grantee::ServiceAccount(_) => fault.remedy(
            "a gateway may take only its own tokens, so give the API server's address as `server`",
        ),
    }
}

/// A kubectl command that reaches the same cluster, whatever the current context is by then.
fn kubectl(via: &Via, admin: &Target, words: &[&str]) -> String {
    let file = format!("--kubeconfig={}", via.kubeconfig.display());
    let context = admin.context.as_ref().map(|name| format!("--context={name}"));
    // A pipe cannot be read a second time.
    let file = admin.can_read_again(&via.kubeconfig).then_some(file);
    let mut command = String::from("kubectl");
    for word in words.iter().copied().chain(file.as_deref()).chain(context.as_deref()) {
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=:@./".contains(c));
        command.push(' ');
        command.push_str(&if is_plain { word.into() } else { shell::quoted(&printable(word)) });
    }
    command
}
