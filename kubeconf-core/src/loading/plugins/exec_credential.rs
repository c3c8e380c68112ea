//! The `ExecCredential` protocol, without the process: what a plugin is asked, and what it answers.

use serde::Deserialize;
use serde_json::json;

use crate::loading::resolving::validate::breaks_header;
use crate::loading::{Plugin, Reply, Target};
use crate::model::Exec;
use crate::text::yaml::{Dialect, Tree};
use crate::text::{self, base64};
use crate::{Fault, Result, Secret};

/// The variable in which a plugin gets its request.
pub(crate) const EXEC_INFO: &str = "KUBERNETES_EXEC_INFO";

/// Reads the output of `plugin` without running it, for the fuzzer.
pub fn parse_reply(plugin: &Plugin, output: &[u8]) -> Result<Reply, Fault> {
    plugin.parse_reply(output)
}

impl Plugin {
    /// The value of `KUBERNETES_EXEC_INFO`.
    pub(crate) fn request(&self, target: &Target, interactive: bool) -> Result<String> {
        let mut spec = json!({"interactive": interactive});
        if self.exec.provide_cluster_info {
            let authority = target
                .certificate_authority
                .as_ref()
                .map(|pem| target.read_pem(pem))
                .transpose()?;
            let optional = [
                ("tls-server-name", json!(target.tls_server_name)),
                ("insecure-skip-tls-verify", json!(target.insecure_skip_tls_verify)),
                (
                    "certificate-authority-data",
                    json!(authority.map(|pem| base64::encode(pem.expose()))),
                ),
                ("proxy-url", json!(target.proxy_url)),
                ("disable-compression", json!(target.disable_compression)),
            ];
            spec["cluster"] = json!({"server": target.server, "config": self.cluster_config});
            for (key, value) in
                optional.into_iter().filter(|(_, value)| !value.is_null() && *value != false)
            {
                spec["cluster"][key] = value;
            }
        }
        Ok(format!(
            "{}\n",
            json!({"kind": "ExecCredential", "apiVersion": self.exec.api_version, "spec": spec})
        ))
    }

    /// Reads the `ExecCredential` that this plugin printed, as kubectl does.
    ///
    /// # Errors
    /// `PluginFailed`, if the output is malformed or holds no credential.
    pub(crate) fn parse_reply(&self, output: &[u8]) -> Result<Reply, Fault> {
        let wrong = |cause: &str| {
            self.fault(cause)
                .remedy("run it by hand: it must print one ExecCredential, and nothing else")
        };
        if output.trim_ascii().is_empty() {
            return Err(wrong("printed nothing"));
        }
        let answer = decode_answer(output).map_err(|error| {
            let fault = error.into_first();
            wrong(&format!(
                "printed something that is not an ExecCredential ({}: {})",
                fault.location, fault.message
            ))
        })?;
        if !["", "ExecCredential"].contains(&answer.kind.as_str()) {
            return Err(wrong("printed another kind than ExecCredential"));
        }
        if answer.api_version != self.exec.api_version && !self.exec.api_version.is_empty() {
            let remedy = "set exec's apiVersion to the one that the plugin speaks";
            let spoken =
                [Exec::V1, Exec::V1BETA1].into_iter().find(|known| *known == answer.api_version);
            let instead = match spoken {
                Some(version) => format!(", but in {version}"),
                None if answer.api_version.ends_with("/v1alpha1") => {
                    let fault = self.fault("answered in v1alpha1, which Kubernetes 1.24 removed");
                    return Err(fault.remedy("upgrade the plugin"));
                }
                None => String::new(),
            };
            let cause = format_args!("did not answer in {}{instead}", self.exec.api_version);
            return Err(self.fault(cause).remedy(remedy));
        }
        let Status {
            token,
            client_certificate_data: certificate,
            client_key_data: key,
            expiration_timestamp,
        } = answer.status;
        let certificate_and_key = match (certificate.is_empty(), key.is_empty()) {
            (false, false) => {
                Some((certificate.expose().as_bytes().into(), key.expose().as_bytes().into()))
            }
            (true, true) if token.is_empty() => {
                return Err(wrong("gave neither a token nor a certificate"));
            }
            (true, true) => None,
            _ => return Err(wrong("gave only one of clientCertificateData and clientKeyData")),
        };
        if certificate_and_key.is_some()
            && ![&certificate, &key].iter().all(|pem| pem.expose().contains("-----BEGIN"))
        {
            return Err(wrong("gave a certificate or key that is not PEM"));
        }
        if breaks_header(token.expose()) {
            return Err(wrong("gave a token with a line break or control character"));
        }
        let expiry = match expiration_timestamp.as_deref() {
            // Two ways to say "never": Go's zero time, and the last year, whose end a Timestamp lacks.
            None | Some("0001-01-01T00:00:00Z") => None,
            Some(time) if time.starts_with("9999-") => None,
            Some(time) => Some(
                time.parse()
                    .map_err(|_| wrong("gave an expirationTimestamp that is not RFC 3339"))?,
            ),
        };
        Ok(Reply {
            token: (!token.is_empty()).then_some(token),
            certificate_and_key,
            expiry,
            kept: None,
        })
    }
}

fn decode_answer(output: &[u8]) -> Result<Answer> {
    let text = text::decode(output)?;
    // kubectl reads this as JSON if it starts like JSON, and JSON has no rule against tabs.
    let json = Some(text.trim()).filter(|text| text.starts_with('{'));
    let json = json.map(|json| text::json_as_yaml(json.into()));
    let tree = Tree::parse(json.as_deref().unwrap_or(&text), Dialect::Kubectl)?;
    match tree.later_document.filter(|_| json.is_some()) {
        Some(line) => Err(Fault::invalid("more text follows the JSON").at(line).into()),
        None => tree.root().decode()?.lenient(),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Answer {
    kind: String,
    api_version: String,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    token: Secret,
    client_certificate_data: Secret,
    client_key_data: Secret,
    expiration_timestamp: Option<String>,
}
