//! A plugin that is wrapped in `kubeconf credential`, which caches its replies.

use std::path::Path;

use super::Exec;

const ARGUMENTS: [&str; 2] = ["credential", "--"];

impl Exec {
    /// The name of the wrapper's program.
    pub(crate) const WRAPPER: &str = "kubeconf";

    /// The plugin that this entry wraps. A relative path in its command starts at the working directory.
    pub(crate) fn wrapped(&self) -> Option<Self> {
        let (own, plugin) = self.args.as_deref()?.split_first_chunk::<2>()?;
        let (command, args) = plugin.split_first()?;
        let program = Path::new(&self.command).file_name()?.to_str()?;
        (*own == ARGUMENTS && program.trim_end_matches(".exe") == Self::WRAPPER).then(|| Self {
            command: command.clone(),
            args: (!args.is_empty()).then(|| args.into()),
            ..self.clone()
        })
    }

    /// Puts this plugin inside the wrapper, whose program is `wrapper`.
    pub(crate) fn wrap(&mut self, wrapper: String) {
        let command = std::mem::replace(&mut self.command, wrapper);
        let own = ARGUMENTS.map(String::from).into_iter().chain([command]);
        self.args = Some(own.chain(self.args.take().unwrap_or_default()).collect());
    }
}
