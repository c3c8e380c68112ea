//! Runs of `apply` on a folder in memory, with a clock that the test moves.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::applying::{Run, Step};
use super::output_folder::layout::PairFiles;
use super::output_folder::observed::{Found, pair_paths};
use super::output_folder::state::State;
use super::planning::{Situation, Survey};
use super::{Action, Inventory, Observed, Options, Plan, Report};
use crate::pki::{Authority, Certificate, PrivateKey};
use crate::{FaultCode, Result};

const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);

#[derive(Clone)]
struct World {
    inventory: Value,
    observed: Observed,
    now: Timestamp,
    ca: Authority,
    /// How long the remote signer's certificates last.
    granted: Duration,
}

impl World {
    fn new(signer: Value, embed: bool) -> Self {
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        let mut inventory = json!({
            "version": 1, "embed": embed,
            "issuers": {"prod": signer},
            "clusters": {"east": {"server": "https://east.test", "issuer": "prod", "aliases": ["live"]}},
            "services": {"east": {"shop": {"usernames": [{"name": "shop"}]}}},
        });
        inventory["issuers"]["prod"]["lifetime"] = "28d".into();
        inventory["issuers"]["prod"]["renew_before"] = "11d".into();
        let ca = Authority::create("ca", 3650 * DAY, now).unwrap();
        let mut world =
            Self { inventory, observed: Observed::empty("/out"), now, ca, granted: 28 * DAY };
        world.rotate_ca(3650 * DAY);
        world
    }

    fn local(embed: bool) -> Self {
        Self::new(json!({"local": {"cert": "ca.crt", "key": "ca.key"}}), embed)
    }

    fn remote(embed: bool) -> Self {
        Self::new(json!({"cfssl": {"url": "https://pki.test", "auth_key_file": "key"}}), embed)
    }

    fn cluster(&mut self) -> &mut Value {
        self.inventory["clusters"].as_object_mut().unwrap().values_mut().next().unwrap()
    }

    /// Names the present CA as the one that vouches for the server.
    fn write_down_server_ca(&mut self) {
        self.cluster()["ca"] = self.ca.certificate().to_pem().into();
    }

    fn rotate_ca(&mut self, lifetime: Duration) {
        self.ca = Authority::create("ca", lifetime, self.now).unwrap();
        self.observed = std::mem::take(&mut self.observed)
            .with_input("/ca.crt", self.ca.certificate().to_pem())
            .with_input("/ca.key", self.ca.key().to_pem().expose());
    }

    fn set_service(&mut self, name: &str, ensure: &str) {
        self.inventory["services"]["east"][name] =
            json!({"ensure": ensure, "usernames": [{"name": name}]});
    }

    fn apply(&mut self) -> Plan {
        let report = self.apply_with(&Options::default()).unwrap();
        assert_eq!(report.failures, []);
        report.done
    }

    fn apply_with(&mut self, options: &Options) -> Result<Report> {
        Ok(self.apply_text(&self.inventory.to_string(), options, usize::MAX)?.0)
    }

    /// Stops after `operations` renames and deletions, and says whether that was all of them.
    fn apply_until(&mut self, options: &Options, operations: usize) -> bool {
        self.apply_text(&self.inventory.to_string(), options, operations).unwrap().1
    }

    fn apply_text(
        &mut self,
        text: &str,
        options: &Options,
        operations: usize,
    ) -> Result<(Report, bool)> {
        let (inventory, observed) = (&Inventory::parse(text, "/")?, &self.observed.clone());
        let situation = Situation { inventory, observed, options, now: self.now };
        let mut run = Run::start(Survey::new(situation, vec![])?)?;
        let (mut issued, mut failures) = (vec![], vec![]);
        for order in run.orders() {
            let pair = order.sign_locally(self.now).unwrap_or_else(|| {
                let key = order.key()?;
                let chain = self.ca.issue(&order.identity.subject, &key, self.granted, self.now)?;
                order.accept(&chain, &key)
            });
            match pair {
                Ok(pair) => issued.push(pair),
                Err(error) => failures.extend(error),
            }
        }
        run.fulfil(issued);

        let mut budget = 0..operations;
        let mut is_complete = true;
        let mut goes_on = || {
            is_complete = budget.next().is_some();
            is_complete
        };
        for step in run.steps() {
            match step {
                Step::Record(state) if goes_on() => {
                    self.observed.state = State::parse(&state.to_bytes()).unwrap()
                }
                Step::Record(_) => {}
                Step::Write(writes) => {
                    for write in writes.iter().filter(|_| goes_on()) {
                        let (contents, access) = run.output(write);
                        let file = Found::File { contents: contents.into(), access };
                        self.observed.files.insert(write.file.into(), file);
                    }
                }
                Step::Delete(files) => {
                    for file in files.into_iter().filter(|_| goes_on()) {
                        self.observed.files.remove(file);
                    }
                }
            }
        }
        Ok((run.report(failures), is_complete))
    }

    fn kubeconfigs(&self) -> impl Iterator<Item = &String> {
        self.observed.files.keys().filter(|file| file.ends_with(".config"))
    }

    /// The fingerprints of the CAs that each kubeconfig trusts for its server.
    fn trust(&self) -> BTreeMap<String, Vec<String>> {
        let cas = |file: &String| {
            let (_, cluster) = self.observed.current_cluster(file).unwrap();
            let referred = self.observed.at(cluster.certificate_authority.as_ref());
            let cas =
                Certificate::parse_all(referred.unwrap_or(&cluster.certificate_authority_data));
            (file.clone(), cas.unwrap_or_default().iter().map(Certificate::fingerprint).collect())
        };
        self.kubeconfigs().map(cas).collect()
    }

    /// The certificate that each kubeconfig logs in with, after checking that a client could use it.
    fn certificates(&self) -> BTreeMap<String, Certificate> {
        let certificate = |file: &String| {
            let user = self.observed.current_user(file).unwrap();
            let [certificate, key] = pair_paths(&user).map(|path| {
                Some(self.observed.contents(path?.strip_prefix("/out").unwrap().to_str()?).unwrap())
            });
            let certificate =
                Certificate::parse(certificate.unwrap_or(&user.client_certificate_data)).unwrap();
            let key = PrivateKey::parse(key.unwrap_or(user.client_key_data.expose())).unwrap();
            assert_eq!(key.matches(&certificate), Some(true), "{file} at {}", self.now);
            certificate.check_dates(file, self.now).unwrap();
            (file.clone(), certificate)
        };
        self.kubeconfigs().map(certificate).collect()
    }

    fn renewals_in(&mut self, runs: u32, interval: Duration) -> usize {
        let renews = |_: &u32| {
            self.now += interval;
            self.certificates();
            self.apply().changes.iter().any(|change| change.action == Action::Renew)
        };
        (0..runs).filter(renews).count()
    }
}

/// Three runs a day. A service is added every 30 days and retired 75 days later.
fn a_year(embed: bool) {
    let mut world = World::local(embed);
    world.write_down_server_ca();
    let mut present = BTreeSet::from(["shop".to_owned()]);
    let (mut certificates, mut renewals) = (BTreeMap::<String, Certificate>::new(), 0);
    let mut keys_of_shop = BTreeSet::new();
    for run in 0..365 * 3 {
        let (day, is_new_day) = (run / 3, run % 3 == 0);
        if is_new_day && day % 30 == 0 {
            world.set_service(&format!("s{day}"), "present");
            present.insert(format!("s{day}"));
        } else if is_new_day && day >= 75 && day % 30 == 15 {
            world.set_service(&format!("s{}", day - 75), "absent");
            present.remove(&format!("s{}", day - 75));
        }
        let is_rotation = is_new_day && day == 200;
        if is_rotation {
            world.rotate_ca(3650 * DAY);
        }
        if !world.apply().changes.is_empty() {
            let current = world.certificates();
            assert_eq!(
                (current.len(), world.observed.files.len()),
                (2 * present.len(), 4 * present.len())
            );
            for (file, certificate) in &current {
                assert!(certificate.is_issued_by(world.ca.certificate()));
                if let Some(old) = certificates.get(file).filter(|old| *old != certificate) {
                    assert!(
                        is_rotation || world.now >= old.not_after() - 11 * DAY,
                        "{file} on day {day}"
                    );
                    renewals += usize::from(file == "shop-east.config");
                }
            }
            keys_of_shop
                .insert(world.observed.contents("pki/prod__shop-key.pem").unwrap().to_vec());
            certificates = current;
        }
        assert!(
            certificates.values().all(|leaf| leaf.not_after() > world.now + 11 * DAY),
            "day {day}"
        );
        world.now += 8 * HOUR;
    }
    // Every 17 days: 11 times before the rotation, then for it, then 9 times more.
    assert_eq!(renewals, 21);
    assert_eq!(keys_of_shop.len(), if embed { 22 } else { 1 });
}

#[test]
fn a_year_with_embedded_certificates() {
    a_year(true);
}

#[test]
fn a_year_with_certificates_by_path() {
    a_year(false);
}

#[test]
fn a_certificate_that_ends_with_its_ca_waits_for_a_new_ca() {
    let mut world = World::local(true);
    world.write_down_server_ca();
    world.rotate_ca(5 * DAY);
    assert!(world.apply().warnings[0].contains("expires on 2030-01-06"));
    assert_eq!(world.renewals_in(100, HOUR), 0);
    world.rotate_ca(100 * DAY);
    assert_eq!(world.renewals_in(100, HOUR), 1);
}

#[test]
fn a_certificate_that_its_signer_cut_short_is_renewed_after_a_third_of_it() {
    let mut world = World::remote(true);
    world.granted = 3 * DAY;
    world.apply();
    assert_eq!(world.renewals_in(10 * 24, HOUR), 10);
}

#[test]
fn a_run_that_stops_after_any_operation_is_completed_by_the_next() {
    for (embed, first_run) in [(true, true), (true, false), (false, true), (false, false)] {
        for operations in 0.. {
            let mut world = World::new(json!({"local": {"create": true}}), embed);
            if !first_run {
                world.set_service("old", "present");
                world.apply();
                world.now += 20 * DAY;
            }
            world.set_service("old", "absent");
            world.set_service("new", "present");
            let is_complete = world.apply_until(&Options::default(), operations);
            world.certificates();

            world.apply();
            assert_eq!(world.apply().changes, []);
            let ca = Certificate::parse(world.observed.contents("ca/prod.pem").unwrap()).unwrap();
            for certificate in world.certificates().values() {
                assert!(
                    certificate.is_issued_by(&ca)
                        && certificate.not_after() == world.now + 28 * DAY
                );
            }
            let mut recorded = BTreeSet::from_iter(world.observed.state.of("default").files());
            let cas = world.observed.state.authorities.keys();
            recorded.extend(
                cas.flat_map(|ca| Vec::from_iter(PairFiles::beside(ca).all().map(String::from))),
            );
            assert_eq!(recorded, world.observed.files.keys().cloned().collect());
            assert_eq!(recorded.len(), 10);
            if is_complete {
                assert!(operations > 10);
                break;
            }
        }
    }
}

#[test]
fn an_interrupted_rotation_of_keys_is_finished_without_being_asked_again() {
    let mut world = World::local(false);
    world.apply();
    let key = |world: &World| world.observed.contents("pki/prod__shop-key.pem").unwrap().to_vec();
    let old = key(&world);
    world.apply_until(&Options { rotate_keys: true, ..Options::default() }, 1);
    assert_eq!(key(&world), old);
    world.apply();
    assert_ne!(key(&world), old);
    world.certificates();
}

#[test]
fn a_retired_certificate_is_on_record_until_it_expires() {
    let mut world = World::local(true);
    world.apply();
    world.set_service("shop", "absent");
    world.apply();
    for (days, count) in [(27, 1), (1, 0)] {
        world.now += days * DAY;
        assert_eq!(world.apply().changes, []);
        assert_eq!(world.observed.state.of("default").retired.len(), count);
    }
}

#[test]
fn no_change_of_issuer_changes_what_the_files_trust() {
    let signers = [
        json!({"local": {"create": true}}),
        json!({"local": {"cert": "ca.crt", "key": "ca.key"}}),
        json!({"cfssl": {"url": "https://pki.test", "auth_key_file": "key"}}),
    ];
    let mut refusals = 0;
    for (old, new) in signers.iter().flat_map(|old| signers.iter().map(move |new| (old, new))) {
        for (embed, name) in [(true, "prod"), (true, "next"), (false, "prod"), (false, "next")] {
            let mut world = World::new(old.clone(), embed);
            world.apply();
            let trust = world.trust();
            world.inventory["issuers"] = json!({name: new});
            world.cluster()["issuer"] = name.into();
            let forced = Options { adopt: true, rotate_keys: true, ..Options::default() };
            if let Err(error) = world.clone().apply_with(&forced) {
                assert_eq!(error.code(), FaultCode::TrustChange);
                // The user pastes the line that ends the message.
                let remedy = error.faults()[0].remedy.as_deref().unwrap();
                let line = remedy.rsplit_once("the line ").unwrap().1;
                world.cluster()["ca"] = serde_yaml::from_str::<Value>(line).unwrap()["ca"].take();
                if let Some(pem) = world.observed.contents("ca/prod.pem").map(Vec::from) {
                    world.observed = world.observed.with_input("/out/ca/prod.pem", pem);
                }
                refusals += 1;
            }
            // A CA that is created replaces nothing until the next run.
            world.apply_with(&Options::default()).unwrap();
            world.apply();
            assert_eq!(world.trust(), trust, "{old} to {new} as {name}");
            assert_eq!(world.apply().changes, []);
        }
    }
    // Six changes of kind in four ways each, and a created CA under a new name in two.
    assert_eq!(refusals, 26);
}

#[test]
fn trust_is_kept_whatever_else_changes_with_the_issuer() {
    let changes: [fn(&mut World); 5] = [
        |_| {},
        |world| world.cluster()["server"] = "https://moved.test".into(),
        |world| {
            world.inventory["services"]["east"] = json!({"till": {"usernames": [{"name": "till"}]}})
        },
        |world| {
            world.inventory["clusters"] =
                json!({"west": {"group": "east", "server": "https://east.test", "issuer": "prod"}})
        },
        |world| world.observed.files.retain(|file, _| !file.ends_with(".config")),
    ];
    for change in changes {
        let mut world = World::local(true);
        world.apply();
        change(&mut world);
        world.clone().apply();
        world.rotate_ca(3650 * DAY);
        assert_eq!(
            world.apply_with(&Options::default()).unwrap_err().code(),
            FaultCode::TrustChange
        );
        world.write_down_server_ca();
        // Another server with another CA is another cluster.
        let adopt = world.cluster()["server"] != "https://east.test";
        world.apply_with(&Options { adopt, ..Options::default() }).unwrap();
    }
}

#[test]
fn an_alias_takes_the_trust_of_the_cluster_that_it_moves_to() {
    let mut world = World::local(true);
    world.apply();
    world.cluster()["aliases"] = json!([]);
    world.inventory["issuers"]["next"] = json!({"local": {"create": true}});
    world.apply();
    world.inventory["clusters"]["west"] = json!({"group": "east", "server": "https://west.test", "issuer": "next", "aliases": ["live"]});
    world.apply();
    let trust = world.trust();
    assert_eq!(trust["shop-live.config"], trust["shop-west.config"]);
    assert_ne!(trust["shop-live.config"], trust["shop-east.config"]);
}

#[test]
fn a_signer_with_a_new_ca_of_the_same_name_is_refused_until_the_inventory_names_it() {
    for (embed, loses_pki) in [(true, false), (true, true), (false, false)] {
        let mut world = World::remote(embed);
        world.apply();
        let certificates = world.certificates();
        world.rotate_ca(3650 * DAY);
        world.now += 20 * DAY;
        world.set_service("new", "present");
        world.observed.files.retain(|file, _| !(loses_pki && file.starts_with("pki/")));
        for rotate_keys in [false, true, false] {
            let report = world.apply_with(&Options { rotate_keys, ..Options::default() }).unwrap();
            let codes = Vec::from_iter(report.failures.iter().map(|fault| fault.code));
            assert_eq!(codes, [FaultCode::TrustChange; 2]);
            assert_eq!(world.certificates(), certificates);
        }
        world.inventory["issuers"]["prod"]["cfssl"]["ca"] = "ca.crt".into();
        world.apply();
        assert!(
            world.certificates().values().all(|leaf| leaf.is_issued_by(world.ca.certificate()))
        );
    }
}

#[test]
fn an_interrupted_move_to_another_signer_is_not_taken_for_a_change_of_its_ca() {
    for operations in 0.. {
        let mut world = World::remote(true);
        world.set_service("till", "present");
        world.apply();
        world.rotate_ca(3650 * DAY);
        world.inventory["issuers"]["prod"]["cfssl"]["label"] = "next".into();
        let is_complete = world.apply_until(&Options::default(), operations);
        world.apply();
        assert!(
            world.certificates().values().all(|leaf| leaf.is_issued_by(world.ca.certificate()))
        );
        if is_complete {
            break;
        }
    }
}

#[test]
fn no_reader_meets_a_mismatch_when_embed_changes_in_a_run_that_renews() {
    for embed in [false, true] {
        for operations in 0.. {
            let mut world = World::local(embed);
            world.apply();
            world.now += 20 * DAY;
            world.inventory["embed"] = (!embed).into();
            let is_complete = world.apply_until(&Options::default(), operations);
            world.certificates();
            // The run that completes it is stopped too.
            for more in 0..5 {
                let mut world = world.clone();
                world.apply_until(&Options::default(), more);
                world.certificates();
            }
            if is_complete {
                assert!(operations > 3);
                break;
            }
        }
    }
}

#[test]
fn an_orphan_that_refers_to_a_key_keeps_it() {
    let mut world = World::local(false);
    world.apply();
    let key = |world: &World| world.observed.contents("pki/prod__shop-key.pem").unwrap().to_vec();
    let old = key(&world);
    world.cluster()["aliases"] = json!([]);
    world.inventory["embed"] = true.into();
    world.apply();
    assert_eq!(world.renewals_in(20, DAY), 1);
    assert_eq!(key(&world), old);
}

#[test]
fn no_cut_of_the_example_prunes_more_than_a_third_however_often_it_runs() {
    let example = include_str!("../../../kubeconf-cli/examples/inventory.yaml");
    let prune = Options { prune: true, ..Options::default() };
    let mut whole = World::local(true);
    whole.apply_text(example, &prune, usize::MAX).unwrap();
    let (total, trust, mut refusals) = (whole.kubeconfigs().count(), whole.trust(), 0);
    for (end, _) in example.match_indices('\n') {
        let mut world = whole.clone();
        for _ in 0..2 {
            if let Ok((report, _)) = world.apply_text(&example[..end], &prune, usize::MAX)
                && let [failure] = &report.failures[..]
            {
                assert_eq!(failure.code, FaultCode::TooManyDeletions);
                assert_eq!(world.observed.files.len(), whole.observed.files.len());
                refusals += 1;
            }
        }
        assert!(world.kubeconfigs().count() * 3 >= total * 2, "{}", &example[..end]);
        assert!(world.trust().iter().all(|(file, cas)| *cas == trust[file]));
    }
    assert!(refusals > 20);
}

#[test]
fn pruning_is_limited_by_count_and_share_and_absence_is_not() {
    let cases = [
        (5, 4, None, true),
        (4, 4, None, false),
        (15, 5, None, true),
        (14, 5, None, false),
        (14, 14, Some(14), true),
        (14, 14, Some(13), false),
        (14, 1, Some(0), false),
    ];
    for (total, removed, max_delete, is_allowed) in cases {
        let mut world = World::local(true);
        world.cluster()["aliases"] = json!([]);
        world.inventory["services"]["east"] = json!({});
        (0..total).for_each(|number| world.set_service(&format!("s{number}"), "present"));
        world.apply();
        let mut absent = world.clone();
        for name in (0..removed).map(|number| format!("s{number}")) {
            world.inventory["services"]["east"].as_object_mut().unwrap().remove(&name);
            absent.set_service(&name, "absent");
        }
        // What is added does not make room for a deletion, in this run or the next.
        (0..20).for_each(|number| world.set_service(&format!("new{number}"), "present"));
        let options = Options { prune: true, max_delete, ..Options::default() };
        for _ in 0..2 {
            assert_eq!(world.apply_with(&options).unwrap().failures.is_empty(), is_allowed);
            let left = 20 + total - if is_allowed { removed } else { 0 };
            assert_eq!(world.observed.files.len(), 3 * left, "{removed} of {total}");
        }
        assert_eq!(absent.apply_with(&options).unwrap().failures, []);
        assert_eq!(absent.observed.files.len(), 3 * (total - removed));
    }
}
