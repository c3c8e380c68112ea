//! Wrongly indented lines, which YAML joins to the value above them. Such a line may be a secret.

use crate::text::sets_secret_field;

/// kubectl, PyYAML and Ruby wrap a value at the first space past this column.
const WRAPPING_COLUMN: usize = 80;

/// A value that has taken in a line which no program would have wrapped there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Joined {
    /// Where the value starts.
    pub(crate) line: u32,
    /// The line that was joined to it.
    pub(crate) stray_line: u32,
    /// How many of its words come before that line.
    pub(crate) words: usize,
}

impl Joined {
    /// Examines a scalar of several lines, as it is `written` from `line` and `column` on.
    pub(super) fn find(written: &str, line: u32, mut column: usize) -> Option<Self> {
        let mut words = 0;
        let pairs = written.lines().zip(written.lines().skip(1));
        for (stray_line, (above, below)) in (line + 1..).zip(pairs) {
            words += above.trim_start_matches(['"', '\'']).split_whitespace().count();
            let is_full = std::mem::take(&mut column) + above.len() >= WRAPPING_COLUMN;
            if !(is_full || above.ends_with('\\')) || sets_secret_field(below.trim_start()) {
                return Some(Self { line, stray_line, words });
            }
        }
        None
    }
}
