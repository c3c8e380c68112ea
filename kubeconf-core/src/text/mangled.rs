//! What happened to a file between its maker and its user, for input that has already failed.
//!
//! These only name the cause. Nothing is repaired, and nothing of the input is quoted.

use super::masking::is_encoded_file;
use crate::{Fault, FaultCode};

/// A cause and its remedy.
pub(crate) type Diagnosis = (&'static str, &'static str);

const DECRYPT: &str = "decrypt it first";
const FETCH_AGAIN: &str = "run the command that made it again, and check its output";

/// The fault of `bytes` that are not text, if their start says what they are.
pub(super) fn binary(bytes: &[u8]) -> Option<Fault> {
    let (cause, remedy) = match bytes {
        [0x1f, 0x8b, ..] => ("the file is compressed with gzip", "unpack it with `gunzip`"),
        [b'P', b'K', 3, 4, ..] => ("the file is a zip archive", "unpack it with `unzip`"),
        [0x30, 0x82, ..] => {
            ("the file is a binary certificate or key", "check that this is the right file")
        }
        _ if bytes.starts_with(b"\0GITCRYPT") => {
            ("the file is encrypted by git-crypt", "run `git-crypt unlock`")
        }
        _ if bytes.starts_with(b"age-encryption.org/") => ("the file is encrypted by age", DECRYPT),
        _ if bytes.ends_with(&[0; 16]) => {
            ("the file ends in zero bytes, as after a crash or a full disk", "restore it")
        }
        [1..=0x7f, 0, 1..=0x7f, 0, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => {
            let fault = fault(1, ("the file is UTF-16 with no byte order mark", SAVE));
            return Some(fault.with_code(FaultCode::Encoding));
        }
        _ => {
            let at = memchr::memchr(0, bytes).filter(|_| !bytes.starts_with(b"\xff\xfe"))?;
            let [1..=0x7f, 0, 1..=0x7f, 0, ..] = bytes[at + 1..] else { return None };
            let cause = "UTF-16 was appended to the file, as `>>` does in Windows PowerShell";
            let line = memchr::memchr_iter(b'\n', &bytes[..at]).count() as u32 + 1;
            return Some(fault(line, (cause, "save each part as UTF-8, and merge the two")));
        }
    };
    Some(fault(1, (cause, remedy)))
}

const SAVE: &str = "save the file as UTF-8";

/// The fault of a `text` that is not the document that was expected, if its form says why.
pub(crate) fn document(text: &str) -> Option<Fault> {
    let is_content = |(_, line): &(u32, &str)| !line.is_empty() && !line.starts_with('#');
    let mut lines = (1..).zip(text.lines().map(str::trim)).filter(is_content);
    let (number, first) = lines.next()?;
    let found = by_first_line(first).or_else(|| match lines.next() {
        _ if is_encoded_file(text.trim().trim_matches('"')) => {
            Some(("the file is still in base64", "decode it with `base64 --decode`"))
        }
        None => by_only_line(first),
        Some(_) if first.starts_with(['"', '\'']) && text.trim_end().ends_with(&first[..1]) => {
            let is_one_string = text.matches(&first[..1]).count() == 2;
            is_one_string.then_some(("the whole file is in quotes", "remove them"))
        }
        Some(_) => None,
    });
    found.map(|found| fault(number, found))
}

fn by_first_line(line: &str) -> Option<Diagnosis> {
    let lower = line.chars().take(40).collect::<String>().to_lowercase();
    let starts = |starts: &[&str]| starts.iter().any(|start| lower.starts_with(start));
    let heredoc = line.split_once("<<").map(|(_, word)| word.trim_start_matches(['-', '\'', '"']));
    Some(if heredoc.is_some_and(|word| word.starts_with("EOT")) {
        (
            "the file is wrapped in the <<EOT lines of `terraform output`",
            "save it with `terraform output -raw`",
        )
    } else if heredoc.is_some_and(|word| word.trim_start().starts_with("EOF")) {
        ("the file has the shell command that was meant to write it", "remove the EOF lines")
    } else if line.ends_with("<sensitive>") || starts(&["(sensitive value)"]) {
        (
            "the file has Terraform's mask for a sensitive value",
            "save it with `terraform output -raw`",
        )
    } else if starts(&["[command]", "::debug::"]) {
        (
            "the file has the log lines of a GitHub action",
            "for Terraform, set `terraform_wrapper: false`",
        )
    } else if starts(&["<!doctype", "<html", "<head", "<?xml"]) {
        (
            "the file is HTML or XML, such as a login or error page",
            "download it again once you are logged in, and from the raw address",
        )
    } else if starts(&["$ansible_vault;"]) {
        ("the file is encrypted by Ansible Vault", "decrypt it with `ansible-vault decrypt`")
    } else if starts(&["-----begin pgp", "-----begin age", "age-encryption.org/"]) {
        ("the file is encrypted", DECRYPT)
    } else if starts(&["-----begin "]) {
        ("the file is a PEM certificate or key", "check that this is the right file")
    } else if starts(&["version https://git-lfs"]) {
        ("the file is a Git LFS pointer", "run `git lfs pull`")
    } else if starts(&["{\\rtf"]) {
        ("the file is rich text", "save it as plain text")
    } else if starts(&["ï»¿", "∩╗┐", "ÿþ"]) {
        ("the file starts with a byte order mark that was garbled", "remove those characters")
    } else if starts(&["error:", "error from server", "╷", "unable to connect", "cat: "]) {
        ("the file holds an error message", FETCH_AGAIN)
    } else {
        return None;
    })
}

fn by_only_line(line: &str) -> Option<Diagnosis> {
    // Only between brackets can a sound line have several keys.
    let keys = line.split(['[', '{']).next().unwrap_or_default().matches(": ").count();
    Some(if line.starts_with("b'") || line.starts_with("b\"") {
        ("the file is Python's printed form of bytes", "write the bytes themselves, or decode them")
    } else if line.starts_with("\"{") || (line.starts_with('"') && line.contains("\\n")) {
        (
            "the file is one JSON string",
            "take its value, as `jq -r` or `terraform output -raw` does",
        )
    } else if line.starts_with("{\\\"") {
        ("the file is JSON with a backslash before each quote", "escape it one time less")
    } else if line.starts_with('{') && !line.starts_with("{{") {
        let has_no_quotes = line.contains(':') && !line.contains(": ") && !line.contains('"');
        let remedy = "put the variable in double quotes, or pass the text in base64";
        has_no_quotes.then_some(("the file is JSON whose quotes a shell has removed", remedy))?
    } else if keys > 1 && line.contains("\\n") {
        ("the file has \\n written out in place of line breaks", "write it with `printf '%b'`")
    } else if keys > 2 || (keys > 1 && line.starts_with("apiVersion: ")) {
        (
            "the file has lost its line breaks, as after `echo $VARIABLE` or PowerShell's \"$(...)\"",
            "put the variable in double quotes, use `Out-String`, or pass the text in base64",
        )
    } else if is_placeholder(line) {
        ("the file holds a variable or placeholder that nothing filled in", FETCH_AGAIN)
    } else if keys == 0 && (line.starts_with(['/', '~', '.']) || line.contains(":\\")) {
        (
            "the file holds a path, not the contents that it leads to",
            "use that path; a GitLab variable of the type File is a path already",
        )
    } else {
        return None;
    })
}

/// The fault of a `text` whose parsing stopped at `line`, if what is near there says why.
pub(crate) fn near(text: &str, line: u32) -> Option<Fault> {
    // A parser often notices only a line or two later.
    let lines = || (1..).zip(text.lines());
    let nearby = || lines().take(line as usize).skip((line as usize).saturating_sub(3));
    let before = || {
        let (start, _) =
            lines().find(|(_, written)| written.starts_with("apiVersion:") || *written == "{")?;
        let (number, _) =
            lines().take(start as usize - 1).find(|(_, written)| is_prose(written))?;
        let cause = "text such as a prompt, banner or log line comes before the document";
        (line <= start).then(|| fault(number, (cause, "remove it")))
    };
    let after = || {
        let (number, last) = lines().filter(|(_, written)| !written.trim().is_empty()).last()?;
        let cause = "text such as a prompt, EOF or \"Connection closed\" follows the document";
        (1 < number && number <= line && is_prose(last))
            .then(|| fault(number, (cause, "remove it")))
    };
    nearby()
        .find_map(|(number, written)| Some(fault(number, in_line(written)?)))
        .or_else(before)
        .or_else(after)
}

/// Whether `line` stands at the margin, and is no part of a YAML mapping or list.
fn is_prose(line: &str) -> bool {
    let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "-_./\"'".contains(c));
    let is_entry = line.split_once(':').is_some_and(|(key, _)| is_key(key));
    !line.is_empty()
        && !line.starts_with([' ', '\t', '#', '-', '{', '}', ']', '%', '*', '&', '.', '?'])
        && !is_entry
}

fn in_line(line: &str) -> Option<Diagnosis> {
    let start = line.trim_start();
    Some(if start.starts_with("```") {
        ("the file has a Markdown fence", "remove the ``` lines")
    } else if start.starts_with("// ") {
        ("a comment starts with //", "start it with #")
    } else if ["<<<<<<< ", ">>>>>>> "].iter().any(|mark| line.starts_with(mark)) {
        ("the file has the marks of a merge conflict", "resolve it")
    } else if line.contains("\x1b[") {
        (
            "the file has a terminal's colour codes, which start with a control character",
            "save it again without colour, and without `-t` for ssh or docker",
        )
    } else if line.contains('\u{a0}') {
        ("there is a no-break space", "type a plain space")
    } else if line.contains(['\u{200b}', '\u{2060}']) {
        ("there is a zero-width space", "remove it")
    } else if start.starts_with(['–', '—', '•']) || start.starts_with('“') || line.contains(": “")
    {
        ("a word processor has replaced a hyphen or quote", "type a plain - or \"")
    } else if line.contains("&quot;") || line.contains("&#34;") || line.contains("&nbsp;") {
        ("the file is escaped for HTML", "copy it from the raw file, or turn escaping off")
    } else if line.contains(": ***") {
        ("a value is the *** that a CI log shows for a secret", "copy the file from its source")
    } else if line.contains(": {{") || start.starts_with("{%") || start.starts_with("<%") {
        ("the file is a template", "render it first")
    } else {
        return None;
    })
}

/// Whether `text` is nothing but a variable, a template's blank or a mask.
pub(crate) fn is_placeholder(text: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    let between = |start, end| text.strip_prefix(start)?.strip_suffix(end);
    [("${", "}"), ("$(", ")"), ("{{", "}}"), ("<", ">"), ("ENC[", "]")]
        .into_iter()
        .any(|(start, end)| between(start, end).is_some())
        || between("%", "%").or(text.strip_prefix('$')).is_some_and(is_name)
        || text.starts_with("$env:")
        || matches!(text, "***" | "[MASKED]" | "null" | "None" | "undefined")
}

fn fault(line: u32, (cause, remedy): Diagnosis) -> Fault {
    Fault::new(FaultCode::Mangled, cause).at(line).remedy(remedy)
}
