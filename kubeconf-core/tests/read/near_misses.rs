//! Files and paths that were mangled on their way: the fault names the cause, and quotes no secret.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use kubeconf_core::loading::Snapshot;
use kubeconf_core::{Document, Error, Fault, FaultCode, Kubeconfig, LoadingRules, Overrides};
use serde_json::json;

const SOUND: &str = "apiVersion: v1
kind: Config
current-context: a
clusters:
- name: a
  cluster:
    server: https://a.test
contexts:
- name: a
  context:
    cluster: a
    user: a
users:
- name: a
  user:
    token: zqxj
";

fn encoded(text: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(text)
}

fn wrapped(text: &str, separator: &str) -> String {
    let lines = text.as_bytes().chunks(76).map(String::from_utf8_lossy);
    lines.collect::<Vec<_>>().join(separator)
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn as_json() -> String {
    json!(Kubeconfig::parse(SOUND).unwrap()).to_string()
}

fn failure(rules: LoadingRules, disk: Snapshot) -> Error {
    let error =
        rules.load_in(disk).and_then(|loaded| loaded.resolve(&Overrides::new())).unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(!shown.contains("zqxj") && !shown.contains(&encoded(SOUND)[40..60]), "{shown}");
    error
}

#[track_caller]
fn assert_names<'a>(error: &'a Error, code: FaultCode, cause: &str) -> &'a Fault {
    let fault = error.faults().last().unwrap();
    assert!(fault.code == code && fault.message.contains(cause), "{cause}: {error:?}");
    assert!(fault.remedy.is_some());
    fault
}

#[test]
fn a_mangled_file() {
    let base64 = encoded(SOUND);
    let secret = format!("apiVersion: v1\nkind: Secret\ndata:\n  value: {base64}\n");
    let texts = [
        (base64.clone(), "still in base64", 1),
        (format!("{base64}%"), "still in base64", 1),
        (format!("\"{base64}\"\n"), "still in base64", 1),
        (wrapped(&base64, "\r\n"), "still in base64", 1),
        (encoded(&base64), "still in base64", 1),
        (encoded(as_json()), "still in base64", 1),
        (encoded(utf16(&format!("\u{feff}{SOUND}"))), "still in base64", 1),
        (format!("<<EOT\n{SOUND}\nEOT\n"), "terraform output", 1),
        (format!("kube_config = <<-EOT\n{SOUND}\nEOT\n"), "terraform output", 1),
        (format!("cat <<'EOF' > config\n{SOUND}EOF\n"), "shell command", 1),
        ("<sensitive>\n".into(), "Terraform's mask", 1),
        (format!("[command]/bin/terraform output\n{SOUND}"), "GitHub action", 1),
        (json!(SOUND).to_string(), "one JSON string", 1),
        (json!(as_json()).to_string(), "one JSON string", 1),
        (format!("'{SOUND}'"), "in quotes", 1),
        (format!("b'{}'", SOUND.replace('\n', "\\n")), "Python", 1),
        (SOUND.replace('\n', "\\n"), "in place of line breaks", 1),
        (SOUND.split_whitespace().collect::<Vec<_>>().join(" "), "lost its line breaks", 1),
        (SOUND.replace('\n', ""), "lost its line breaks", 1),
        (SOUND.replace("  ", ""), "lost its indentation", 7),
        (as_json().replace('"', ""), "quotes a shell has removed", 1),
        (as_json().replace('"', "\\\""), "backslash before each quote", 1),
        ("<!DOCTYPE html>\n<html><body>Sign in</body></html>".into(), "HTML", 1),
        ("$ANSIBLE_VAULT;1.1;AES256\n6162\n".into(), "Ansible Vault", 1),
        ("version https://git-lfs.github.com/spec/v1\nsize 5\n".into(), "Git LFS", 1),
        ("-----BEGIN CERTIFICATE-----\nzqxj\n".into(), "PEM", 1),
        ("/builds/shop.tmp/KUBECONFIG\n".into(), "holds a path", 1),
        ("${{ secrets.KUBECONFIG }}\n".into(), "placeholder", 1),
        ("Error from server (NotFound): secrets \"a\" not found\n".into(), "error message", 1),
        (format!("Welcome to Ubuntu\n\n{SOUND}"), "comes before", 1),
        (format!("PS C:\\> cat config\n{SOUND}"), "comes before", 1),
        (format!("{SOUND}Connection to a.test closed.\n"), "follows the document", 17),
        (format!("{SOUND}EOT\n"), "follows the document", 17),
        (format!("```yaml\n{SOUND}```"), "Markdown fence", 1),
        (SOUND.replace("users", "<<<<<<< HEAD\nusers"), "merge conflict", 13),
        (SOUND.replace("kind", "\x1b[36mkind\x1b[0m"), "colour codes", 2),
        (SOUND.replace("v1", "“v1”"), "word processor", 1),
        (SOUND.replace("kind: ", "kind:\u{a0}"), "no-break space", 2),
        (SOUND.replace("zqxj", "***"), "CI log", 16),
        (SOUND.replace("zqxj", "{{ token }}"), "template", 16),
        (secret, "under the key \"value\"", 4),
        (json!({"kubeconfig": base64}).to_string(), "under the key \"kubeconfig\"", 1),
        (json!({"data": {"data": {"config": SOUND}}}).to_string(), "under the key \"config\"", 1),
    ];
    let binary = [
        (vec![0x1f, 0x8b, 8, 0], "gzip", 1),
        (b"PK\x03\x04\0".into(), "zip archive", 1),
        (b"\0GITCRYPT\0".into(), "git-crypt", 1),
        ([SOUND.as_bytes(), &[0; 99]].concat(), "zero bytes", 1),
        ([SOUND.as_bytes(), &utf16(SOUND)].concat(), "PowerShell", 17),
    ];
    let texts = texts.into_iter().map(|(text, cause, line)| (text.into_bytes(), cause, line));
    for (bytes, cause, line) in texts.chain(binary) {
        let error = failure(LoadingRules::File("/c".into()), Snapshot::default().file("/c", bytes));
        let fault = assert_names(&error, FaultCode::Mangled, cause);
        assert_eq!(fault.location.to_string(), format!("/c:{line}"), "{cause}");
    }
}

#[test]
fn an_ordinary_mistake_is_not_called_mangling() {
    for text in [
        SOUND.replace("    user: a", "   user: a"),
        SOUND.replace("server: ", "server: '"),
        SOUND.replace("token: ", "token: a: "),
        SOUND.replace("Config", "Pod"),
        "- a".into(),
        "hello".into(),
    ] {
        assert_ne!(Kubeconfig::parse(&text).unwrap_err().code(), FaultCode::Mangled, "{text}");
    }
}

#[test]
fn mangled_embedded_data() {
    for (data, cause) in [
        ("enF4ag==%", "zsh"),
        ("enF4ag$", "cut short"),
        ("enF4...ag==", "cut short"),
        ("b'enF4ag=='", "quotes"),
        ("enF4\\nag==", "line breaks"),
        ("/etc/ca.crt", "path"),
        ("${CA}", "placeholder"),
        ("ENC[AES256_GCM,data:zqxj]", "sops"),
        ("enF4ag==enF4ag==", "several pieces"),
    ] {
        let text = SOUND.replace("token: zqxj", &format!("client-key-data: {data}"));
        let error = failure(LoadingRules::text(text), Snapshot::default());
        let fault = assert_names(&error, FaultCode::Malformed, cause);
        assert_eq!(json!(fault.keys), json!(["users", "a", "user", "client-key-data"]));
    }
}

#[test]
fn contents_where_a_path_belongs() {
    let base64 = encoded(SOUND);
    for contents in [
        SOUND.into(),
        format!("# Made by a tool.\n{SOUND}"),
        SOUND.replace('\n', " "),
        SOUND.replace('\n', "\\n"),
        as_json(),
        format!("{base64}\n"),
        format!("'{base64}'"),
        wrapped(&base64, "\n"),
        wrapped(&base64, " "),
        encoded(&base64),
        encoded(as_json()),
        encoded(format!("# Made by é.\r\n{SOUND}")),
        BASE64_URL_SAFE_NO_PAD.encode(SOUND),
    ] {
        let variable = Snapshot::default().variable("KUBECONFIG", &*contents);
        let listed = LoadingRules::Files(vec![contents.clone().into()]);
        for rules in [LoadingRules::Default, LoadingRules::File(contents.clone().into()), listed] {
            assert_eq!(failure(rules, variable.clone()).code(), FaultCode::ContentsAsPath);
        }
    }
}

#[test]
fn a_file_that_exists_is_read_whatever_its_name() {
    let name = encoded(SOUND).replace('/', "_");
    let disk = Snapshot::default().file(&name, SOUND);
    assert_eq!(
        LoadingRules::File(name.into()).load_in(disk).unwrap().config().current_context,
        "a"
    );
}

#[test]
fn a_mangled_path() {
    let disk = || Snapshot::default().file("/a", SOUND).file("/b", SOUND);
    for (path, cause) in [
        ("~/.kube/config", "expanded the ~"),
        ("$HOME/.kube/config", "expanded the variable"),
        ("%USERPROFILE%\\.kube\\config", "cmd.exe"),
        ("C:\\Users\\me\\.kube\\config", "Windows"),
        ("C:/Users/me/.kube/config", "Windows"),
        (".\\config", "Windows"),
        ("/a;/b", "semicolon"),
        ("/a,/b", "several paths"),
        ("/a /b", "several paths"),
        ("/a\n/b", "line breaks"),
        ("/a\r", "carriage return"),
        ("/a ", "white space"),
        ("\"/a\"", "quotes"),
        ("\u{202a}/a", "invisible"),
        ("KUBECONFIG=/a", "assignment"),
        ("/*.yaml", "expanded the *"),
        ("file:///c", "URL"),
    ] {
        for rules in [LoadingRules::Default, LoadingRules::File(path.into())] {
            let error = failure(rules, disk().variable("KUBECONFIG", path));
            assert_names(&error, FaultCode::FileNotFound, cause);
        }
    }
    let list = failure(LoadingRules::File("/a:/b".into()), disk());
    assert_names(&list, FaultCode::FileNotFound, "only KUBECONFIG");
    let plain = failure(LoadingRules::Default, disk().variable("KUBECONFIG", "/my files/c"));
    assert_eq!(plain.faults().len(), 1);
}

#[test]
fn a_stray_line_is_blamed_for_the_value_that_took_it_in() {
    let text = SOUND.replace("    user: a\n", "    user: a\n      zqxj\n");
    let error = failure(LoadingRules::text(text), Snapshot::default());
    assert_eq!(
        assert_names(&error, FaultCode::UserNotFound, "joins line 13").location.line,
        Some(12)
    );
}

#[test]
fn a_damaged_source_is_not_merged() {
    for (text, cause) in [
        (json!({"kubeconfig": encoded(SOUND)}).to_string(), "inside another document"),
        (SOUND.replace("    user: a\n", "    user: a\n      zqxj\n"), "joins line 13"),
    ] {
        let source = Document::parse(text).unwrap();
        let error = Document::parse("").unwrap().merge(&[source], &Default::default()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_fault_of_decoding_has_its_keys() {
    for (text, code, keys) in [
        (
            "users: [{name: my ci, user: {as-groups: [a, 1]}}]",
            FaultCode::WrongType,
            json!(["users", "my ci", "user", "as-groups", 1]),
        ),
        ("users: [{name: a}, {name: a}]", FaultCode::Repeated, json!(["users", "a"])),
        (
            "users: [{name: a, user: {token: .inf}}]",
            FaultCode::Malformed,
            json!(["users", "a", "user", "token"]),
        ),
        ("kind: Pod", FaultCode::Malformed, json!(["kind"])),
    ] {
        let error = Kubeconfig::parse(text).unwrap_err();
        assert_eq!((error.code(), json!(error.faults()[0].keys)), (code, keys));
    }
}
