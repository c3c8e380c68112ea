//! Prints the seconds that `kubeconf-client-bench WORK CLIENT` takes against the cluster in
//! `KUBECONFIG`. Each run loads that file and makes new connections. With `ONCE` set, there is one.

use std::env;
use std::error::Error;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use k8s_openapi::api::core::v1::ConfigMap;
use kube_client::config::{KubeConfigOptions, Kubeconfig};
use kube_client::{Api, Client, Config};
use kubeconf_core::{Loaded, Overrides};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MEASURING: Duration = Duration::from_millis(700);

enum Clients {
    Ours(Box<Loaded>),
    Plain(Box<Kubeconfig>),
}

impl Clients {
    fn load(name: &str) -> Result<Self> {
        Ok(match name {
            "kubeconf" => Self::Ours(kubeconf_core::load()?.into()),
            "kube-client" => Self::Plain(Kubeconfig::read()?.into()),
            _ => return Err(format!("unknown client: {name}").into()),
        })
    }

    async fn of(&self, context: &str) -> Result<Client> {
        Ok(match self {
            Self::Ours(loaded) => loaded.resolve(&Overrides::new().context(context))?.client()?,
            Self::Plain(file) => {
                let options =
                    KubeConfigOptions { context: Some(context.into()), ..Default::default() };
                Config::from_custom_kubeconfig((**file).clone(), &options).await?.try_into()?
            }
        })
    }
}

async fn run(work: &str, client: &str) -> Result<()> {
    let mut clients = Clients::load(client)?;
    match work {
        "list" => {
            let maps = Api::<ConfigMap>::namespaced(clients.of("c-0").await?, "large");
            assert_eq!(maps.list(&Default::default()).await?.items.len(), 3000);
        }
        "watches" => {
            let maps = Api::<ConfigMap>::namespaced(clients.of("c-0").await?, "small");
            let first_event = async |_| {
                let mut events = Box::pin(maps.watch(&Default::default(), "0").await?);
                events.try_next().await?.ok_or("the watch ended")?;
                Result::Ok(events)
            };
            try_join_all((0..50).map(first_event)).await?.clear();
        }
        "contexts" | "loads" => {
            for number in 0..40 {
                // kube-client's `Config::from_kubeconfig` reads the file for each context.
                if work == "loads" && number > 0 {
                    clients = Clients::load(client)?;
                }
                clients.of(&format!("c-{number}")).await?.apiserver_version().await?;
            }
        }
        _ => return Err(format!("unknown work: {work}").into()),
    }
    Ok(())
}

fn main() -> Result<()> {
    let [_, work, client] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("give a work and a client".into());
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (mut times, begun) = (Vec::new(), Instant::now());
    while times.is_empty() || (env::var_os("ONCE").is_none() && begun.elapsed() < MEASURING) {
        let started = Instant::now();
        runtime.block_on(run(work, client))?;
        times.push(started.elapsed());
    }
    times.sort();
    println!("{}", times[times.len() / 2].as_secs_f64());
    Ok(())
}
