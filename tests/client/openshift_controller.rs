//! What OpenShift's controllers do: limit their rate, set a deployer's variables and bundle CAs.

use kubeconf_core::host::{self, Host};
use kubeconf_core::loading::Environment;
use kubeconf_core::openshift::{ConnectionOverrides, Deployer, POD_TOKEN_FILE};
use kubeconf_core::{LoadingRules, Overrides, pki};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let target = LoadingRules::File("admin.config".into()).load()?.resolve(&Overrides::new())?;

    let client = target.client_with(&ConnectionOverrides::parse("{qps: 50, burst: 100}")?)?;
    println!("{}", client.apiserver_version().await?.git_version);

    for variable in Deployer::new(&target, Some(POD_TOKEN_FILE), &Host)?.for_pod() {
        println!("{}", variable.name);
    }

    let (master, signer) = (host::read("ca.crt".as_ref())?, host::read("signer.crt".as_ref())?);
    print!("{}", pki::bundle([("ca.crt", master), ("signer.crt", signer)], Host.now())?);
    Ok(())
}
