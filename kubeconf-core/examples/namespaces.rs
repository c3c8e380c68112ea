//! Lists the namespaces of the current context's cluster, or of the context named as an argument.

use k8s_openapi::api::core::v1::Namespace;
use kubeconf_core::Overrides;
use kubeconf_core::client::kube_client::{Api, ResourceExt};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = std::env::args().nth(1).unwrap_or_default();
    let target = kubeconf_core::load()?.resolve(&Overrides::new().context(context))?;
    let namespaces = Api::<Namespace>::all(target.client()?);
    for namespace in namespaces.list(&Default::default()).await? {
        println!("{}", namespace.name_any());
    }
    Ok(())
}
