//! The status of an inventory: its CAs and certificates, and then what its kubeconfigs add.

use std::collections::HashSet;
use std::path::Path;

use super::ExpiryKind::{Ca, Certificate, Kubeconfig, Token};
use super::ExpiryState::{Damaged, Expiring, Overdue, Retired, Stale, Unreadable, Valid};
use super::expiry::{NOTICE, sort};
use super::inspect::Inspector;
use super::{Expiry, ExpiryState, issuers};
use crate::fleet::inventory::{ConfigFile, Identity, InputKind};
use crate::fleet::output_folder::state::{Written, digest};
use crate::fleet::parallel::in_parallel;
use crate::fleet::renewal::margin;
use crate::fleet::{Inventory, Observed};
use crate::generate::login::renewal::is_near;
use crate::loading::Environment;
use crate::pki::{self, Subject};

impl Inventory {
    /// Each CA, certificate and token that the inventory issues or names, the soonest to expire first.
    ///
    /// `observed` gives the output folder and its state, and `environment` the files and the time.
    /// A kubeconfig adds rows only where it fails, or holds something that no other row shows.
    pub fn status(&self, observed: &Observed, environment: &dyn Environment) -> Vec<Expiry> {
        let written = observed.state.of(&self.name);
        let mut inspector = Inspector::new(environment);
        let pairs =
            written.certificates.values().map(|record| [&*record.certificate, &*record.key]);
        inspector.known_pairs.extend(pairs);
        let folder = &observed.folder;
        let cas = self.issuers.iter().map(|issuer| issuers::cas(issuer, folder, &inspector));
        let status = Status { inventory: self, folder, written, cas: cas.collect(), inspector };

        let issued = in_parallel(&self.identities, |identity| status.issued(identity));
        let mut rows = status.named_files();
        rows.extend_from_slice(&issued);
        let paths: HashSet<_> = rows.iter().map(|row| row.path.clone()).collect();
        let listed: HashSet<_> = rows.iter().filter_map(|row| row.fingerprint.clone()).collect();
        let adds_something = |row: &Expiry| match &row.fingerprint {
            _ if row.state == Stale && row.kind != Ca => true,
            _ if paths.contains(&row.path) => false,
            Some(fingerprint) if listed.contains(fingerprint) => {
                row.kind == Certificate && row.state < Overdue
            }
            _ => row.kind != Kubeconfig || row.is_problem(),
        };
        let loaded = in_parallel(&self.configs, |config| {
            Vec::from_iter(status.loaded(config, &issued).into_iter().filter(adds_something))
        });
        let mut found = loaded.concat();
        for issuer in &self.issuers {
            found.extend(issuers::credentials(issuer, folder, &status.inspector));
        }
        // A CA that only kubeconfigs hold is listed once, unless it breaks them.
        let mut cas = listed;
        for row in found {
            if row.kind != Ca
                || row.state.is_failure()
                || cas.insert(row.fingerprint.clone().unwrap_or_default())
            {
                rows.push(row);
            }
        }
        rows.extend(status.retired());
        sort(&mut rows);
        rows
    }
}

struct Status<'a> {
    inventory: &'a Inventory,
    folder: &'a Path,
    written: &'a Written,
    /// The CAs that each issuer may sign with; none if they are not known.
    cas: Vec<Vec<pki::Certificate>>,
    inspector: Inspector<'a>,
}

impl Status<'_> {
    /// The created CAs, and the CAs and certificates that someone else looks after.
    fn named_files(&self) -> Vec<Expiry> {
        let created = self.inventory.issuers.iter().filter_map(|issuer| issuer.created_files());
        let created = Vec::from_iter(created.map(|files| self.folder.join(&files.certificate)));
        let inputs = self.inventory.inputs().filter_map(|input| match input.kind {
            InputKind::Ca => Some((&input.path.value, Ca)),
            InputKind::Certificate => Some((&input.path.value, Certificate)),
            InputKind::Key => None,
        });
        let mut seen = HashSet::new();
        let files = created.iter().map(|path| (path, Ca)).chain(inputs);
        let files = files.filter(|(path, _)| seen.insert(*path));
        let mut rows =
            Vec::from_iter(files.flat_map(|(path, kind)| self.inspector.file(path, kind)));
        // Nothing renews a CA, however short its life.
        for row in &mut rows {
            if let (Ca, Valid, Some(end)) = (row.kind, row.state, row.not_after) {
                row.state = ExpiryState::until(end, NOTICE, self.inspector.now);
            }
        }
        rows
    }

    /// What the inventory is done with, and a copy of which still signs in.
    fn retired(&self) -> Vec<Expiry> {
        let mut rows = Vec::new();
        for old in self.written.retired.iter().filter(|old| old.not_after > self.inspector.now) {
            let kind = if old.is_token() { Token } else { Certificate };
            let row = Expiry {
                subject: old.user.clone(),
                groups: old.groups.clone(),
                not_after: Some(old.not_after),
                ..Expiry::new(&self.folder.join(&old.file), kind)
            };
            rows.push(row.because(Retired, format!("{}, but a copy still signs in", old.reason)));
        }
        rows
    }

    fn issued(&self, identity: &Identity) -> Expiry {
        let path = self.folder.join(&identity.files.certificate);
        let mut row = match identity.token {
            Some(_) => self.inspector.token_file(&path).unwrap_or_else(|| {
                Expiry::new(&path, Token).because(Damaged, "it is not a ServiceAccount's token")
            }),
            None => self.certificate_file(&path, identity),
        };
        self.hold_against_renewal(&mut row, identity);
        if row.state > Overdue && self.written.rotations.contains(&identity.files.certificate) {
            row = row.because(Overdue, "its rotation was asked for, and is not done");
        }
        // The state file is public, so a monitor that may not read pki/ still learns the expiry.
        let record = self.written.certificates.get(&identity.files.certificate);
        if let (Unreadable, Some(record)) = (row.state, record) {
            let Subject { user, groups } = identity.subject.clone();
            row = Expiry { subject: user, groups, not_after: record.not_after, ..row };
        }
        row
    }

    fn certificate_file(&self, path: &Path, identity: &Identity) -> Expiry {
        let (mut row, pem) = match self.inspector.contents(Expiry::new(path, Certificate)) {
            Ok((row, pem)) => (self.inspector.certificate(row, &pem).0, pem),
            Err(row) => return *row,
        };
        let record = self.written.certificates.get(&identity.files.certificate);
        let is_recorded = record.is_some_and(|record| record.certificate == digest([&pem[..]]));
        self.hold_against_issuer(&mut row, identity, is_recorded);
        if row.state > Overdue && record.is_some() && !is_recorded {
            row = row.because(Stale, "it is not the one that was last issued");
        }
        row
    }

    /// The signature of a certificate that `is_recorded` was checked when it was issued.
    fn hold_against_issuer(&self, row: &mut Expiry, identity: &Identity, is_recorded: bool) {
        let cas = &self.cas[identity.issuer];
        let is_from = |certificate: &pki::Certificate, ca| match is_recorded {
            true => certificate.claims_issuer(ca),
            false => certificate.is_issued_by(ca),
        };
        let Some(leaf) = row.chain.first().filter(|_| !cas.is_empty()) else { return };
        let links = row.chain.windows(2).take_while(|pair| is_from(&pair[0], &pair[1])).count();
        let is_own = row.chain[..=links].iter().any(|link| cas.iter().any(|ca| is_from(link, ca)));
        if !is_own && row.state > Damaged {
            let issuer = &self.inventory.issuers[identity.issuer].name;
            let signer = leaf.describe_issuer();
            row.reason = Some(format!("it is from the CA {signer}, not the issuer {issuer:?}"));
            row.state = Damaged;
        }
    }

    /// What the consumer of one kubeconfig would load. `issued` has a row for each identity.
    fn loaded(&self, config: &ConfigFile, issued: &[Expiry]) -> Vec<Expiry> {
        let path = self.folder.join(&config.file);
        let mut rows = match Inspector::parse(&path, self.inspector.read(&path)) {
            Ok(found) if found.current_context.is_empty() && !found.users.is_empty() => {
                let whole = Expiry::new(&path, Kubeconfig);
                return vec![whole.because(Damaged, "it has no current context")];
            }
            Ok(found) => self.inspector.entries(&path, &found),
            Err(row) => return vec![*row],
        };
        if let Some(index) = config.identity
            && self.inventory.identities[index].token.is_some()
        {
            let identity = &self.inventory.identities[index];
            self.hold_against_token(&mut rows, &path, identity, &issued[index]);
            return rows;
        }
        let needs_certificate = config.login.credential.is_certificate()
            && !rows.iter().any(|row| row.kind == Kubeconfig && row.is_problem());
        let certificate = rows.iter_mut().find(|row| row.kind == Certificate);
        match (certificate, config.identity) {
            (Some(row), Some(index)) => {
                let identity = &self.inventory.identities[index];
                if row.fingerprint.is_some() && row.subject != identity.subject.user {
                    let reason =
                        format!("it logs in as {:?}, not {:?}", row.subject, identity.subject.user);
                    return vec![Expiry::new(&path, Kubeconfig).because(Damaged, reason)];
                }
                self.hold_against_renewal(row, identity);
                let current = &issued[index].fingerprint;
                if row.fingerprint != *current {
                    self.hold_against_issuer(row, identity, false);
                }
                if row.state == Valid && current.is_some() && row.fingerprint != *current {
                    *row = row.clone().because(Stale, "another has been issued in its place");
                }
            }
            (None, _) if needs_certificate => {
                let whole = Expiry::new(&path, Kubeconfig);
                rows.push(whole.because(Damaged, "it lacks its client certificate"));
            }
            _ => {}
        }
        rows
    }

    /// Leaves out the token of the kubeconfig at `path` if that is the one that was `issued`.
    fn hold_against_token(
        &self,
        rows: &mut Vec<Expiry>,
        path: &Path,
        identity: &Identity,
        issued: &Expiry,
    ) {
        let Some(at) = rows.iter().position(|row| row.kind == Token) else {
            if !rows.iter().any(|row| row.kind == Kubeconfig && row.is_problem()) {
                rows.push(Expiry::new(path, Kubeconfig).because(Damaged, "it lacks its token"));
            }
            return;
        };
        let row = &mut rows[at];
        self.hold_against_renewal(row, identity);
        let is_current = (&row.subject, row.not_after) == (&issued.subject, issued.not_after);
        if is_current && row.state == issued.state && row.state >= Overdue {
            rows.remove(at);
        } else if !is_current && row.state == Valid && issued.not_after.is_some() {
            *row = row.clone().because(Stale, "another has been issued in its place");
        }
    }

    /// What `apply` renews is expiring once that is due, and overdue when half of the time for it is gone.
    fn hold_against_renewal(&self, row: &mut Expiry, identity: &Identity) {
        if let (Valid | Expiring | Stale, Some(end)) = (row.state, row.not_after) {
            let record = self.written.certificates.get(&identity.files.certificate);
            let margin = margin(&self.inventory.issuers[identity.issuer], identity, end, record);
            if is_near(end, margin / 2, self.inspector.now) {
                row.state = Overdue;
                row.reason = Some("apply should have renewed it by now".into());
            } else if row.state != Stale {
                row.state = ExpiryState::until(end, margin, self.inspector.now);
            }
        }
    }
}
