//! A plugin that is wrapped in `kubeconf credential`, which caches its replies.

use std::path::Path;

use super::Exec;

const SUBCOMMAND: &str = "credential";
const WATCH: &str = "--watch";
const IGNORE_ENV: &str = "--ignore-env";

/// What stands before a wrapped plugin's command.
#[derive(Clone, Default)]
pub(crate) struct Wrapper {
    /// The `kubeconf` command, by its name or its path.
    pub program: String,
    /// Its flags, as they were written.
    pub flags: Vec<String>,
}

/// What a user has told the cache about a plugin.
#[derive(Clone, Default)]
pub(crate) struct Caching {
    /// Files and folders that its reply depends on.
    pub watched: Vec<String>,
    /// Variables that its reply does not depend on.
    pub ignored: Vec<String>,
}

impl Wrapper {
    /// What the flags say, unless one is not the wrapper's.
    pub(crate) fn caching(&self) -> Option<Caching> {
        let mut caching = Caching::default();
        let mut words = self.flags.iter().map(String::as_str);
        while let Some(word) = words.next() {
            match word.split_once('=').or_else(|| Some((word, words.next()?)))? {
                (WATCH, path) => caching.watched.push(path.into()),
                (IGNORE_ENV, name) => caching.ignored.push(name.into()),
                _ => return None,
            }
        }
        Some(caching)
    }
}

impl Exec {
    /// The name of the wrapper's program.
    pub(crate) const WRAPPER: &str = "kubeconf";

    /// The plugin that this entry wraps. A relative path in its command starts at the working directory.
    pub(crate) fn wrapped(&self) -> Option<Self> {
        self.split_wrapper().map(|(_, plugin)| plugin)
    }

    /// The wrapper and the plugin inside it, which [`wrap`](Self::wrap) joins again.
    pub(crate) fn split_wrapper(&self) -> Option<(Wrapper, Self)> {
        let program = Path::new(&self.command).file_name()?.to_str()?;
        let (subcommand, words) = self.args.as_deref()?.split_first()?;
        let is_ours = program.strip_suffix(".exe").unwrap_or(program) == Self::WRAPPER;
        if !is_ours || subcommand != SUBCOMMAND {
            return None;
        }
        let (flags, rest) = words.split_at(words.iter().position(|word| word == "--")?);
        let (command, args) = rest[1..].split_first()?;
        let wrapper = Wrapper { program: self.command.clone(), flags: flags.into() };
        wrapper.caching()?;
        let args = (!args.is_empty()).then(|| args.into());
        Some((wrapper, Self { command: command.clone(), args, ..self.clone() }))
    }

    /// Puts this plugin inside `wrapper`.
    pub(crate) fn wrap(&mut self, wrapper: Wrapper) {
        let command = std::mem::replace(&mut self.command, wrapper.program);
        let mut args = vec![SUBCOMMAND.into()];
        args.extend(wrapper.flags);
        args.extend(["--".into(), command]);
        args.extend(self.args.take().unwrap_or_default());
        self.args = Some(args);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(line: &str) -> Exec {
        let mut words = line.split(' ');
        Exec::new(words.next().unwrap()).args(words)
    }

    #[test]
    fn every_form_is_taken_apart_and_joined_again() {
        for wrapper in [
            "kubeconf credential",
            "/opt/bin/kubeconf.exe credential",
            "/opt/bin/kubeconf credential --watch a=b --ignore-env=C --watch=d",
        ] {
            let whole = entry(&format!("{wrapper} -- aws eks -- x"));
            let (wrapper, mut plugin) = whole.split_wrapper().unwrap();
            assert_eq!(plugin, entry("aws eks -- x"));
            plugin.wrap(wrapper);
            assert_eq!(plugin, whole);
        }
    }

    #[test]
    fn other_commands_wrap_nothing() {
        for line in [
            "other credential -- aws",
            "kubeconf view -- aws",
            "kubeconf credential --",
            "kubeconf credential --clear -- aws",
            "kubeconf credential --watch -- aws",
        ] {
            assert_eq!(entry(line).wrapped(), None, "{line}");
        }
    }
}
