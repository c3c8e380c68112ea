//! `kubeconf credential`: being a plugin that runs another, and caches its reply.

use std::process::ExitStatus;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::cache::{self, Found};
use super::child::Ended;
use super::plugin;
use crate::Result;
use crate::host::{Cancel, Host, system};
use crate::loading::{EXEC_INFO, Plugin};
use crate::model::Exec;

/// A wait that is longer than this is explained, since the other run may be at a prompt.
const SILENT_WAIT: Duration = Duration::from_secs(3);

/// What a plugin printed, now or earlier, and how it failed if it did.
pub struct Relayed {
    /// Its standard output.
    pub output: Vec<u8>,
    /// Its exit status, unless that is success.
    pub failure: Option<ExitStatus>,
}

/// Runs a plugin with this process's variables and streams, unless the cache has its reply.
///
/// # Errors
///
/// `PluginFailed`, if kuberc does not allow the plugin or it cannot be started.
pub fn run_cached(
    program: String,
    args: Vec<String>,
    watched: Vec<String>,
    ignored: Vec<String>,
    warn: impl Fn(String),
) -> Result<Relayed> {
    let request = std::env::var(EXEC_INFO).unwrap_or_default();
    let json: Value = serde_json::from_str(&request).unwrap_or_default();
    let version = json["apiVersion"].as_str().unwrap_or_default();
    let exec = Exec::new(program).args(args).api_version(version);
    let (plugin, mut caching) = Plugin::alone(exec, &Host).unwrapped(&Host);
    caching.watched.extend(watched);
    caching.ignored.extend(ignored);
    // kubectl's policy sees only the wrapper, which must not be a way around it.
    let mut command = plugin::prepare(&plugin, &Host)?;
    let (cancel, mut has_warned) = (Cancel::default(), false);
    let asker = system::parent_process().filter(|_| is_from_client_go(&request));
    let found = cache::look_up(&command, &caching, asker, &cancel, |waited| {
        if waited > SILENT_WAIT && !std::mem::replace(&mut has_warned, true) {
            warn("waiting for another run of the plugin, which may be asking for a login".into());
        }
        Ok(())
    })?;
    let turn = match found {
        Found::Reply(output, _) => return Ok(Relayed { output, failure: None }),
        Found::Turn(turn) => Some(turn),
        Found::Nothing(fault) => {
            fault.inspect(|fault| warn(format!("nothing is cached: {fault}")));
            None
        }
    };
    let Ended { output, failure } = plugin::supervise(&plugin, &mut command, true, &cancel)?;
    if let (Some(turn), None, Ok(reply)) = (turn, failure, plugin.parse_reply(&output)) {
        turn.finish(&output, reply.expiry);
        let now = Timestamp::now();
        if let Some(expiry) = reply.expiry.filter(|expiry| *expiry < now) {
            warn(format!(
                "nothing is cached: the plugin's new reply expired on {expiry:.0}, and it is {now:.0} here; check this machine's clock"
            ));
        }
    }
    Ok(Relayed { output, failure })
}

/// The protocol has no way to say that a server refused a reply. But client-go, and so kubectl,
/// keeps a reply until then, so the same process asking twice means just that. Other callers,
/// such as scripts, ask for each use. Only client-go's encoder writes a request in this way.
fn is_from_client_go(request: &str) -> bool {
    request.starts_with(r#"{"kind":"ExecCredential","apiVersion":""#) && request.ends_with("}\n")
}
