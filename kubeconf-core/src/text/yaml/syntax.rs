//! What to say about text that cannot be parsed, without quoting it.

use granit_parser::{ErrorKind as Syntax, ScanError};

use crate::text::mangled;
use crate::{Fault, FaultCode, limits};

pub(super) fn syntax_fault(error: &ScanError, text: &str) -> Fault {
    let line = error.marker().line() as u32;
    if !matches!(error.kind(), Syntax::RecursionLimitExceeded)
        && let Some(fault) = mangled::document(text).or_else(|| mangled::near(text, line))
    {
        return fault;
    }
    let remedy = match error.kind() {
        Syntax::RecursionLimitExceeded => return too_deep(line),
        Syntax::TabNotAllowed
        | Syntax::TabInBlockIndentation
        | Syntax::TabInIndentation
        | Syntax::TabInPlainScalar => "use spaces",
        Syntax::CommentNotSeparated => "put a space before the #",
        Syntax::PlainScalarStartsWithDashFlowIndicator => "put the - in quotes",
        Syntax::UnknownQuotedScalarEscape => {
            "double each backslash, or put a Windows path in single quotes"
        }
        Syntax::UnknownAnchor => "define the anchor above, or quote a value that starts with *",
        Syntax::UnexpectedCharacter { character } if character.is_control() => {
            "remove that control character, which a terminal may have added"
        }
        // The parser's message would show the first character of what may be a password.
        Syntax::UnexpectedCharacter { .. } => {
            let message = "not valid YAML or JSON: a value has a character that needs quotes";
            return fault(line, message, "put the value in quotes");
        }
        _ if may_end_long_key(error, text) => {
            "check the quotes, and that the key has at most 1,024 characters with them"
        }
        _ => "check the indentation and quotes here and on the line above",
    };
    let message =
        format!("not valid YAML or JSON at column {}: {}", error.marker().col() + 1, error.info());
    fault(line, message, remedy)
}

/// YAML's bound on a key holds for JSON too, in kubectl as here.
fn may_end_long_key(error: &ScanError, text: &str) -> bool {
    let rest = error.marker().byte_offset().and_then(|offset| text.get(offset..)).unwrap_or("");
    // Between brackets the parser stops at the colon, and elsewhere at the key.
    match error.kind() {
        Syntax::SimpleKeyExpected => {
            rest.lines().next().and_then(|line| line.find(':')) > Some(1024)
        }
        _ => error.marker().col() > 1024 && rest.starts_with(':'),
    }
}

pub(super) fn fault(line: u32, message: impl Into<String>, remedy: &str) -> Fault {
    Fault::new(FaultCode::Malformed, message).at(line).remedy(remedy)
}

pub(super) fn too_deep(line: u32) -> Fault {
    past_limit(line, format!("values nest deeper than the limit of {} levels", limits::NESTING))
}

pub(super) fn past_limit(line: u32, message: String) -> Fault {
    Fault::new(FaultCode::LimitExceeded, message).at(line).remedy("simplify the file, or split it")
}
