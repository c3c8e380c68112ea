//! Times the work that `WORK` names, on the files in `KUBECONFIG` or in the working directory.

use std::path::PathBuf;
use std::{env, fs, process};

use criterion::{Bencher, Criterion};
use kube_client::config::Kubeconfig as PeerConfig;
use kubeconf_core::client::access::{Grantee, Via};
use kubeconf_core::client::blocking::whoami;
use kubeconf_core::edit::ContextFields;
use kubeconf_core::host::fleet::{Job, StatusOptions, kubeconfig_status_with};
use kubeconf_core::host::{self, Host};
use kubeconf_core::loading::View;
use kubeconf_core::pki::Subject;
use kubeconf_core::{LoadingRules, Overrides, Result, fleet, generate, lint, load};

fn main() {
    let work = env::var("WORK").expect("WORK names the work");
    let mut criterion = Criterion::default().configure_from_args();
    let mut count = 0;
    let mut next_run = || {
        count += 1;
        count
    };
    criterion.bench_function("work", |bencher| run(&work, bencher, &mut next_run));
}

/// `next_run` counts the runs of all samples together.
fn run(work: &str, bencher: &mut Bencher<'_>, next_run: &mut dyn FnMut() -> u64) {
    let mut fresh = || format!("run-{}-{}", process::id(), next_run());
    let job = |out: String| Job::read("inventory.yaml").map(|job| job.out(Some(out.into())));
    let options = fleet::Options::default();
    match work {
        "kube-client" => bencher.iter(|| PeerConfig::from_env().unwrap()),
        "resolve" => time(bencher, || load()?.resolve(&Overrides::new())),
        "view" => time(bencher, || Ok(load()?.view(&View::default())?.to_yaml())),
        "lint" => bencher.iter(|| lint::check(&LoadingRules::Default, &Host, &Default::default())),
        "edit" => time(bencher, || {
            let fields = ContextFields::default().namespace(fresh());
            host::edit("edited.config", |document| document.set_context("bench", &fields))
        }),
        "merge" => time(bencher, || {
            let sources = ["0.config", "other/0.config"].map(PathBuf::from);
            host::merge(&sources, &Default::default())?.0.to_bytes()
        }),
        "generate" => {
            let options = generate::Options::parse(fs::read("generate.json").unwrap()).unwrap();
            time(bencher, || Ok(options.render_in(&Host)?.to_yaml()));
        }
        "generate --via" => {
            let grantee = match env::var("CREDENTIAL").unwrap().as_str() {
                "token" => Grantee::ServiceAccount("ci".into()),
                _ => Grantee::User(Subject::new("ada", ["dev"])),
            };
            let via = Via::new("admin.config", grantee);
            time(bencher, || Ok(via.request()?.0.render_in(&Host)?.to_yaml()));
        }
        "whoami" => time(bencher, || whoami(&load()?.resolve(&Overrides::new())?)),
        "apply" => time(bencher, || job(fresh())?.apply(&options, &|_| {})),
        "idle apply" => time(bencher, || job("applied".into())?.apply(&options, &|_| {})),
        "status" => time(bencher, || job("applied".into())?.status()),
        "status --live" => {
            time(bencher, || kubeconfig_status_with(None, &StatusOptions::default().live(true)));
        }
        "proved apply" => time(bencher, || {
            let job = Job::read(format!("{}.json", next_run() % 2))?;
            job.out(Some("moved".into())).apply(&options, &|_| {})
        }),
        _ => panic!("unknown work: {work}"),
    }
}

fn time<T>(bencher: &mut Bencher<'_>, mut work: impl FnMut() -> Result<T>) {
    bencher.iter(|| work().unwrap());
}
