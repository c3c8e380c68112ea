//! Signs in with the old and the new settings of each change that has to be proved.

use std::path::Path;
use std::time::{Duration, Instant};

use crate::fleet::planning::{Connection, Outcomes};
use crate::host::Cancel;
use crate::model::{Context, User};
use crate::{Fault, Kubeconfig, LoadingRules, Overrides, Result, Target};

/// How long a run waits for all its sign-ins together.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);

/// Whether a connection signed in.
type Outcome = Result<(), Fault>;

/// The outcomes for each pair of an old and a new connection. It uses up `time_left`.
pub(super) fn try_each(
    pairs: Vec<[Connection; 2]>,
    time_left: &mut Duration,
    cancel: &Cancel,
) -> Result<Vec<Outcomes>> {
    let (mut targets, mut outcomes) = (Vec::new(), Vec::new());
    for [mut old, mut new] in pairs {
        // A credential that this host lacks need not keep the way to the server from being tried.
        if old.user == new.user && !files_of(&new.user).all(Path::is_file) {
            (old.user, new.user) = Default::default();
        }
        let mut pair = [Ok(()), Ok(())];
        for (side, outcome) in [old, new].into_iter().zip(&mut pair) {
            match target(side) {
                Ok(target) => targets.push(target),
                Err(fault) => *outcome = Err(fault),
            }
        }
        outcomes.push(pair);
    }
    let started = Instant::now();
    let answers = sign_in(&targets, *time_left, cancel)?;
    *time_left = time_left.saturating_sub(started.elapsed());
    let asked = outcomes.iter_mut().flatten().filter(|outcome| outcome.is_ok());
    for (outcome, answer) in asked.zip(answers) {
        *outcome = answer;
    }
    Ok(outcomes)
}

fn files_of(user: &User) -> impl Iterator<Item = &Path> {
    let paths = [&user.client_certificate, &user.client_key, &user.token_file];
    paths.into_iter().filter(|path| !path.is_empty()).map(Path::new)
}

fn target(Connection { cluster, user }: Connection) -> Result<Target, Fault> {
    // Reading a pipe could wait for ever.
    let mut files = files_of(&user).chain([Path::new(&cluster.certificate_authority)]);
    if let Some(path) = files.find(|path| path.exists() && !path.is_file()) {
        return Err(Fault::invalid(format!("{} is not a plain file", path.display())));
    }
    drop(files);
    let name = || String::from("proof");
    let context = Context { cluster: name(), user: name(), ..Context::default() };
    let config = Kubeconfig {
        clusters: [(name(), cluster)].into(),
        users: [(name(), user)].into(),
        contexts: [(name(), context)].into(),
        current_context: name(),
        ..Kubeconfig::default()
    };
    let loaded = LoadingRules::text(config.to_yaml()).trusted(true).load();
    loaded.and_then(|loaded| loaded.resolve(&Overrides::new())).map_err(|error| error.into_first())
}

#[cfg(feature = "client")]
fn sign_in(targets: &[Target], limit: Duration, cancel: &Cancel) -> Result<Vec<Outcome>> {
    use crate::client::checks::sign_in::{SignIn, sign_in_within};

    let outcome = |answer| match answer {
        SignIn::Accepted => Ok(()),
        SignIn::Rejected(fault) | SignIn::Unreachable(fault) => Err(fault),
    };
    Ok(sign_in_within(targets, TIMEOUT, limit, cancel)?.into_iter().map(outcome).collect())
}

#[cfg(not(feature = "client"))]
fn sign_in(targets: &[Target], _: Duration, _: &Cancel) -> Result<Vec<Outcome>> {
    let cause = "this build lacks kubeconf-core's `client` feature";
    Ok(vec![Err(Fault::new(crate::FaultCode::Unsupported, cause)); targets.len()])
}
