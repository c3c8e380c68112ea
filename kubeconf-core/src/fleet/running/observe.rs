//! Reads everything that the planner needs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::folder::Output;
use crate::Result;
use crate::fleet::output_folder::observed::{Found, pair_paths};
use crate::fleet::parallel::in_parallel;
use crate::fleet::planning::{earlier_names, issuer_kubeconfigs, referred_cas};
use crate::fleet::{Inventory, Observed, Options};
use crate::host::system::{caller, group_id, identity, user_id};
use crate::text::yaml::Position;

pub(super) fn observe(
    inventory: &Inventory,
    output: &Output,
    options: &Options,
) -> Result<Observed> {
    let mut observed = Observed { caller: caller(), ..Observed::empty(&output.path) };
    (observed.state, observed.state_mode) = output.state()?;
    let mut files: Vec<&str> = inventory.files().collect();
    let wanted: HashSet<&str> = files.iter().copied().collect();
    let mut leftovers = HashSet::new();
    let own = (inventory.name.as_str(), observed.state.of(&inventory.name));
    for (_, written) in earlier_names(inventory, &observed.state, options).into_iter().chain([own])
    {
        let recorded = written.files().chain(written.strays.iter().cloned());
        leftovers.extend(recorded.filter(|file| !wanted.contains(file.as_str())));
    }
    if options.adopt {
        // The state file may have been lost, and with it the record of some files.
        let listed = output.list_generated().into_iter();
        leftovers.extend(listed.filter(|file| !wanted.contains(file.as_str())));
    }
    if !leftovers.is_empty() {
        observed.named = named_files(inventory, &output.path);
        observed.named.extend(respelled(&leftovers, &wanted, &output.path));
    }
    files.extend(leftovers.iter().map(String::as_str));
    read_files(&mut observed, output, &files);
    for input in inventory.inputs().filter(|input| input.is_needed) {
        read_input(&mut observed, input.path);
    }
    if options.adopt {
        read_adopted(&mut observed, inventory);
    }
    read_plain_files(&mut observed, issuer_kubeconfigs(inventory).map(Into::into).collect());
    let cas = referred_cas(inventory, &observed, options);
    read_plain_files(&mut observed, cas);
    if !options.no_owner {
        observed.owners = look_up(&inventory.owners, user_id);
        observed.groups = look_up(&inventory.groups, group_id);
    }
    Ok(observed)
}

/// The files in `folder` that the inventory's paths lead to.
fn named_files(inventory: &Inventory, folder: &Path) -> HashSet<String> {
    let Ok(folder) = folder.canonicalize() else { return HashSet::new() };
    let named = inventory.named_paths().into_iter().filter_map(|path| path.canonicalize().ok());
    named.filter_map(|path| Some(path.strip_prefix(&folder).ok()?.to_str()?.into())).collect()
}

/// The leftovers that are wanted files too, since the file system ignores case.
fn respelled(leftovers: &HashSet<String>, wanted: &HashSet<&str>, folder: &Path) -> Vec<String> {
    let wanted: HashMap<_, _> = wanted.iter().map(|file| (file.to_lowercase(), *file)).collect();
    let id = |file: &str| identity(&folder.join(file));
    let is_wanted = |old: &&String| {
        let wanted_id = wanted.get(&old.to_lowercase()).and_then(|new| id(new));
        wanted_id.is_some() && wanted_id == id(old)
    };
    leftovers.iter().filter(is_wanted).cloned().collect()
}

/// Reads what the files to be adopted link or refer to, for the certificates that are in use.
fn read_adopted(observed: &mut Observed, inventory: &Inventory) {
    let links =
        inventory.files().filter(|file| matches!(observed.files.get(*file), Some(Found::Other)));
    let links = links.map(|file| observed.folder.join(file)).collect();
    read_plain_files(observed, links);
    let written = &observed.state.of(&inventory.name).kubeconfigs;
    let adopted = inventory.configs.iter().filter(|config| !written.contains_key(&config.file));
    let users = adopted.filter_map(|config| observed.current_user(&config.file));
    let referred = users.flat_map(|user| pair_paths(&user)).flatten().collect();
    read_plain_files(observed, referred);
}

fn read_files(observed: &mut Observed, output: &Output, files: &[&str]) {
    if output.folders().next().is_some() {
        let found = in_parallel(files, |file| Some((String::from(*file), output.read(file)?)));
        observed.files.reserve(found.len());
        observed.files.extend(found.into_iter().flatten());
    }
}

/// Reads those of `paths` that are plain files, since reading a pipe could wait for ever.
fn read_plain_files(observed: &mut Observed, paths: Vec<PathBuf>) {
    paths.iter().filter(|path| path.is_file()).for_each(|path| read_input(observed, path));
}

fn read_input(observed: &mut Observed, path: &Path) {
    if !observed.inputs.contains_key(path) {
        observed.inputs.insert(path.into(), crate::host::read(path).map(Into::into));
    }
}

fn look_up(
    named: &BTreeMap<Arc<str>, Position>,
    id_of: fn(&str) -> Option<u32>,
) -> HashMap<Arc<str>, u32> {
    named.keys().filter_map(|name| Some((name.clone(), id_of(name)?))).collect()
}
