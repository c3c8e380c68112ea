//! `kubeconf credential`: being a plugin that runs another, and caches its reply.

use std::process::ExitStatus;
use std::time::Duration;

use serde_json::Value;

use super::child::Ended;
use super::{Cancel, Host, cache, plugin, system};
use crate::Result;
use crate::loading::{EXEC_INFO, Plugin};
use crate::model::Exec;

/// A wait that is longer than this is explained, since the other run may be at a prompt.
const SILENT_WAIT: Duration = Duration::from_secs(3);

/// What a plugin printed, now or earlier, and how it failed if it did.
#[doc(hidden)]
#[allow(missing_docs)]
pub struct Relayed {
    pub output: Vec<u8>,
    pub failure: Option<ExitStatus>,
}

/// Runs a plugin with this process's variables and streams, unless the cache has its reply.
///
/// # Errors
///
/// `PluginFailed`, if kuberc does not allow the plugin or it cannot be started.
#[doc(hidden)]
pub fn run_cached(program: String, args: Vec<String>, warn: impl Fn(String)) -> Result<Relayed> {
    let request = std::env::var(EXEC_INFO).unwrap_or_default();
    let json: Value = serde_json::from_str(&request).unwrap_or_default();
    let version = json["apiVersion"].as_str().unwrap_or_default();
    let exec = Exec::new(program).args(args).api_version(version);
    let plugin = Plugin::alone(exec, &Host);
    // kubectl's policy sees only the wrapper, which must not be a way around it.
    let (plugin, mut command) = plugin::prepare(&plugin, &Host)?;
    let (cancel, mut has_warned) = (Cancel::default(), false);
    let entry = cache::lock(&command, &cancel, |waited| {
        if waited > SILENT_WAIT && !std::mem::replace(&mut has_warned, true) {
            warn("waiting for another run of the plugin, which may be asking for a login".into());
        }
        Ok(())
    })?;
    let mut entry = entry.inspect_err(|fault| warn(format!("nothing is cached: {fault}"))).ok();
    let asker = system::parent_process().filter(|_| is_from_client_go(&request));
    if let Some(output) = entry.as_mut().and_then(|entry| entry.take(asker)) {
        return Ok(Relayed { output, failure: None });
    }
    let Ended { output, failure } = plugin::supervise(&plugin, &mut command, true, &cancel)?;
    if let (Some(entry), None, Ok(reply)) = (&mut entry, failure, plugin.parse_reply(&output)) {
        cache::keep(entry, &command, &output, reply.expiry, asker);
    }
    Ok(Relayed { output, failure })
}

/// The protocol has no way to say that a server refused a reply. But client-go, and so kubectl,
/// keeps a reply until then, so the same process asking twice means just that. Other callers,
/// such as scripts, ask for each use. Only client-go's encoder writes a request in this way.
fn is_from_client_go(request: &str) -> bool {
    request.starts_with(r#"{"kind":"ExecCredential","apiVersion":""#) && request.ends_with("}\n")
}
