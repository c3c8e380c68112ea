//! A kubectl plugin with all of kubectl's connection flags. It lists the pods of a namespace.

use k8s_openapi::api::core::v1::Pod;
use kubeconf_core::client::kube_client::{Api, ResourceExt};

#[derive(clap::Parser)]
struct Arguments {
    #[command(flatten)]
    kube: kubeconf_core::clap::Flags,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let Arguments { kube } = kubeconf_core::clap::parse();
    let pods = Api::<Pod>::default_namespaced(kube.resolve()?.client()?);
    pods.list(&Default::default()).await?.iter().for_each(|pod| println!("{}", pod.name_any()));
    Ok(())
}
