//! Reading a template. No fault quotes it, since the wrong file may have been named as one.

use gotmpl::TemplateError;
use gotmpl::parse::{Node, Parser};

use super::prepare;
use crate::model::find_secrets;
use crate::{Fault, FaultCode};

/// The name under which the template's own body is kept, as in kubectl.
pub(super) const MAIN: &str = "output";
const MOST_BYTES: usize = 1 << 20;
/// The library limits every kind of nesting but a chain of `else if`, which could fill the stack.
const MOST_ELSES: usize = 500;

/// The template's body and those that it defines, each ready to spend a budget.
pub(super) fn template(text: &str) -> Result<gotmpl::Template, Fault> {
    let malformed = |message| Fault::new(FaultCode::Malformed, message);
    if text.is_empty() {
        return Err(malformed("the template is empty").remedy("give one such as {{.kind}}"));
    }
    // A kubeconfig that is named as the template would be printed whole.
    if !text.contains("{{") && find_secrets::in_text(text.as_bytes()).is_some() {
        let fault = malformed("the template has a secret and no action");
        return Err(fault.remedy("check that it is a template, and not a kubeconfig or a key"));
    }
    if text.len() > MOST_BYTES || text.matches("else").count() > MOST_ELSES {
        let message = format!("the template is over 1 MiB, or says else over {MOST_ELSES} times");
        return Err(Fault::new(FaultCode::LimitExceeded, message).remedy("split it"));
    }
    let parsed = gotmpl::Template::new(MAIN).parse(text).map_err(syntax_fault)?;
    if !is_balanced(text) {
        let fault = malformed("the template has too few or too many of {{end}} and {{else}}");
        return Err(fault.remedy("give each if, range, with, define and block one {{end}}"));
    }

    let mut prepared = gotmpl::Template::new(MAIN);
    // The library keeps a body under the template's name only if that is more than white space.
    let (body, _) = Parser::new(text, "{{", "}}").and_then(Parser::parse).map_err(syntax_fault)?;
    let named = parsed.templates().into_iter();
    let named = named.filter_map(|name| Some((name, parsed.lookup(name)?.clone())));
    for (name, mut body) in [(MAIN, body)].into_iter().chain(named) {
        prepare::body(&mut body)?;
        prepared = prepared.add_parse_tree(name, body);
    }
    Ok(prepared)
}

/// The library stops at a stray `end` and forgives a missing one. In both cases an action that is
/// added after the text does not come out as the last node.
fn is_balanced(text: &str) -> bool {
    let longer = [text, "\n{{0}}"].concat();
    let Ok((body, _)) = Parser::new(&longer, "{{", "}}").and_then(Parser::parse) else {
        return false;
    };
    matches!(body.nodes.last(), Some(Node::Action(action)) if action.pos.offset > text.len())
}

fn syntax_fault(error: TemplateError) -> Fault {
    let (TemplateError::Parse { line, col, message, .. }
    | TemplateError::Lex { line, col, message, .. }) = error
    else {
        return Fault::new(FaultCode::Malformed, "the template cannot be read");
    };
    let cause = message.split([':', ',', '(', '"', '\'']).next().unwrap_or_default().trim_end();
    let place = if line == 0 { String::new() } else { format!(" at line {line}, column {col}") };
    Fault::new(FaultCode::Malformed, format!("the template cannot be read{place}: {cause}")).remedy(
        r#"check Go's syntax; a key with a hyphen is written {{index . "current-context"}}"#,
    )
}
