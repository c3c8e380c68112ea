//! Runs of `apply` on a folder in memory, with a clock that the test moves.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::adoption::{current_user, pair_paths};
use super::batch::Step;
use super::layout::PairFiles;
use super::observed::Found;
use super::state::State;
use super::survey::Survey;
use super::{Action, Inventory, Observed, Options, Plan};
use crate::pki::{Authority, Certificate, PrivateKey};

const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);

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
        self.apply_until(&Options::default(), usize::MAX).0
    }

    /// Stops after `operations` renames and deletions, and says whether that was all of them.
    fn apply_until(&mut self, options: &Options, operations: usize) -> (Plan, bool) {
        let inventory = Inventory::parse(self.inventory.to_string(), "/").unwrap();
        let before = self.observed.clone();
        let mut survey = Survey::new(&inventory, vec![], &before, options, self.now).unwrap();
        let mut work = survey.work();
        let plan = survey.describe(&work);
        survey.create_authorities().unwrap();
        let issued = Vec::from_iter(survey.orders().iter().map(|order| {
            let pair = order.sign_locally(self.now).unwrap_or_else(|| {
                let key = order.key()?;
                order.accept(
                    &self.ca.issue(&order.identity.subject, &key, self.granted, self.now)?,
                    &key,
                )
            });
            (order.index, pair.unwrap())
        }));
        survey.fulfil(&mut work, issued);

        let mut budget = 0..operations;
        let mut is_complete = true;
        let mut goes_on = || {
            is_complete = budget.next().is_some();
            is_complete
        };
        for step in survey.steps(&work) {
            match step {
                Step::Record(state) if goes_on() => {
                    self.observed.state = State::parse(&state.to_bytes()).unwrap()
                }
                Step::Record(_) => {}
                Step::Write(writes) => {
                    for write in writes.iter().filter(|_| goes_on()) {
                        let (contents, access) = survey.output(write);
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
        (plan, is_complete)
    }

    /// The certificate that each kubeconfig logs in with, after checking that a client could use it.
    fn certificates(&self) -> BTreeMap<String, Certificate> {
        let configs = self.observed.files.keys().filter(|file| file.ends_with(".config"));
        let certificate = |file: &String| {
            let user = current_user(&self.observed, file).unwrap();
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
        configs.map(certificate).collect()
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
        assert!(certificates.values().all(|it| it.not_after() > world.now + 11 * DAY), "day {day}");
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
    world.rotate_ca(5 * DAY);
    assert!(world.apply().warnings[0].contains("expires on 2030-01-06"));
    assert_eq!(world.renewals_in(100, HOUR), 0);
    world.rotate_ca(100 * DAY);
    assert_eq!(world.renewals_in(100, HOUR), 1);
}

#[test]
fn a_certificate_that_its_signer_cut_short_is_renewed_after_a_third_of_it() {
    let mut world =
        World::new(json!({"cfssl": {"url": "https://pki.test", "auth_key_file": "key"}}), true);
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
            let (_, is_complete) = world.apply_until(&Options::default(), operations);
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
            recorded.extend(cas.flat_map(|ca| PairFiles::beside(ca).both().map(String::from)));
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
