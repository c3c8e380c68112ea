//! Entries that an earlier file hides with different ones.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::take;

use super::Code;
use super::referenced::{Digest, Referenced, digest_of};
use super::report::Findings;
use crate::Kubeconfig;
use crate::loading::PLUGIN_EXTENSION;
use crate::loading::server::Server;
use crate::model::{Cluster, Context, Entry, Origin, User, redact};

const REMEDY: &str = "rename one of the two, or use the files apart";

pub(super) struct Shadowing<'a> {
    merged: &'a Kubeconfig,
    referenced: &'a Referenced<'a>,
    /// By the entry's address, since one entry may be compared with thousands.
    meanings: HashMap<*const Origin, Digest>,
}

impl<'a> Shadowing<'a> {
    pub fn new(merged: &'a Kubeconfig, referenced: &'a Referenced<'a>) -> Self {
        Self { merged, referenced, meanings: HashMap::new() }
    }

    pub fn check(&mut self, own: &'a Kubeconfig, findings: &mut Findings) {
        let mut misled = self.check_kind::<Cluster>(own, findings);
        misled.extend(self.check_kind::<User>(own, findings));
        for (name, context) in &own.contexts {
            let winner = &self.merged.contexts[name];
            let parts = |it: &'a Context| [&it.cluster, &it.user, &it.namespace];
            if parts(winner) != parts(context) && !misled.contains(name) {
                hidden(name, context, winner, findings);
            }
        }
    }

    /// Returns the contexts that get another entry of this kind than their own file gives them.
    fn check_kind<T: Referent>(
        &mut self,
        own: &'a Kubeconfig,
        findings: &mut Findings,
    ) -> HashSet<&'a String> {
        let (mut misled, mut reported) = (HashSet::new(), HashSet::new());
        for (name, context) in &own.contexts {
            // The context itself may be hidden too, by one that names other entries.
            let (meant_name, got_name) = (T::name(context), T::name(&self.merged.contexts[name]));
            if let Some(meant) = T::all(own).get(meant_name)
                && let Some(got) = T::all(self.merged).get(got_name)
                && self.differ((meant_name, meant), (got_name, got))
            {
                let message = format!(
                    "it gets the {} {:?} of {}, which differs from this file's at line {}",
                    T::KIND,
                    redact::text(got_name),
                    got.origin().location(),
                    meant.origin().line,
                );
                findings.about(name, context).say(T::CODE, T::KIND, message, REMEDY);
                misled.insert(name);
                reported.insert(meant_name);
            }
        }
        for (name, entry) in T::all(own) {
            let winner = &T::all(self.merged)[name];
            if !reported.contains(name) && self.differ((name, entry), (name, winner)) {
                hidden(name, entry, winner, findings);
            }
        }
        misled
    }

    fn differ<T: Referent>(
        &mut self,
        (name, one): (&str, &'a T),
        (other_name, other): (&str, &'a T),
    ) -> bool {
        let is_same_entry = name == other_name && one.origin().file == other.origin().file;
        !is_same_entry && self.meaning(one) != self.meaning(other)
    }

    fn meaning<T: Referent>(&mut self, entry: &'a T) -> Digest {
        *self.meanings.entry(entry.origin()).or_insert_with(|| {
            let normal = entry.clone().normalized(self.referenced);
            digest_of(&serde_json::to_vec(&normal).expect("every key of the model is text"))
        })
    }
}

fn hidden<T: Entry>(name: &str, entry: &T, winner: &T, findings: &mut Findings) {
    let message = format!("the different one at {} hides it", winner.origin().location());
    findings.about(name, entry).say(Code::ShadowedEntry, "name", message, REMEDY);
}

/// A cluster or user.
trait Referent: Entry + 'static {
    const CODE: Code;

    fn all(config: &Kubeconfig) -> &BTreeMap<String, Self>;

    fn name(context: &Context) -> &String;

    /// Without what makes no difference to a request, such as where a certificate is kept.
    fn normalized(self, referenced: &Referenced<'_>) -> Self;
}

impl Referent for Cluster {
    const CODE: Code = Code::ShadowedCluster;

    fn all(config: &Kubeconfig) -> &BTreeMap<String, Self> {
        &config.clusters
    }

    fn name(context: &Context) -> &String {
        &context.cluster
    }

    fn normalized(mut self, referenced: &Referenced<'_>) -> Self {
        let (file, data) =
            (take(&mut self.certificate_authority), &self.certificate_authority_data);
        self.certificate_authority_data = identity(referenced, &self.origin, &file, data).into();
        if let Ok(server) = Server::parse(&self.server) {
            self.server = server.identity();
        }
        self.tls_server_name.make_ascii_lowercase();
        self.extensions.retain(|name, _| name == PLUGIN_EXTENSION);
        self
    }
}

impl Referent for User {
    const CODE: Code = Code::ShadowedUser;

    fn all(config: &Kubeconfig) -> &BTreeMap<String, Self> {
        &config.users
    }

    fn name(context: &Context) -> &String {
        &context.user
    }

    fn normalized(mut self, referenced: &Referenced<'_>) -> Self {
        let origin = &self.origin;
        let of = |file: &mut String, data: &[u8]| identity(referenced, origin, &take(file), data);
        self.client_certificate_data =
            of(&mut self.client_certificate, &self.client_certificate_data).into();
        self.client_key_data = of(&mut self.client_key, self.client_key_data.expose()).into();
        if !self.token_file.is_empty() {
            self.token_file = referenced.path(origin, &self.token_file).display().to_string();
        }
        if let Some(exec) = &mut self.exec {
            if let Some(path) = exec.command_path(origin) {
                exec.command = path.display().to_string();
            }
            exec.install_hint.clear();
            exec.args.get_or_insert_default();
            exec.env.get_or_insert_default();
        }
        self.extensions.clear();
        self
    }
}

/// The digest of a file or of embedded data, or else the path of the file that cannot be read.
fn identity(referenced: &Referenced<'_>, origin: &Origin, file: &str, data: &[u8]) -> Vec<u8> {
    match referenced.contents(origin, file, data) {
        Ok(Some(contents)) => contents.meaning().into(),
        _ if file.is_empty() => Vec::new(),
        _ => referenced.path(origin, file).into_os_string().into_encoded_bytes(),
    }
}
