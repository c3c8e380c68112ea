//! Prints whom the server takes you for, at each press of Enter. One client serves throughout, so
//! you can renew its credentials in between. An argument gives the timeout in seconds.

use std::time::Duration;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kubeconf_core::Overrides;
use kubeconf_core::client::kube_client::Api;
use tokio::task::spawn_blocking;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut target = kubeconf_core::load()?.resolve(&Overrides::new())?;
    if let Some(seconds) = std::env::args().nth(1) {
        target.timeout = Some(Duration::try_from_secs_f64(seconds.parse()?)?);
    }
    let reviews = Api::<SelfSubjectReview>::all(target.client()?);
    while spawn_blocking(|| std::io::stdin().read_line(&mut String::new())).await?? > 0 {
        match reviews.create(&Default::default(), &Default::default()).await {
            Ok(review) => {
                let name = review.status.and_then(|status| status.user_info?.username);
                println!("{}", name.unwrap_or_default());
            }
            Err(error) => println!("error: {error}"),
        }
    }
    Ok(())
}
