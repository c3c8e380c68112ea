//! What the fuzz targets share.

use std::time::Duration;

use jiff::Timestamp;
use kubeconf_core::loading::Snapshot;
use kubeconf_core::pki::{Authority, PrivateKey, Subject};
use kubeconf_core::{Error, Kubeconfig, Result, text};

/// The secret in the seeds and dictionaries, which no output for people may show.
pub const SECRET: &str = "hunter2";
/// The time of every run: the start of 2030.
pub const NOW: Timestamp = Timestamp::constant(1_893_456_000, 0);
/// The lifetime of what is issued.
pub const YEAR: Duration = Duration::from_hours(365 * 24);

/// The files of an input that holds several, with a line of `@@` between them.
pub fn parts(mut input: &[u8]) -> Vec<&[u8]> {
    const SEPARATOR: &[u8] = b"\n@@\n";
    let mut parts = Vec::new();
    while let Some(at) = input.windows(SEPARATOR.len()).position(|bytes| bytes == SEPARATOR) {
        parts.push(&input[..at]);
        input = &input[at + SEPARATOR.len()..];
    }
    parts.push(input);
    parts
}

/// The value, unless the input was refused, which must be with a message that is safe to print.
pub fn accepted<T>(outcome: Result<T, impl Into<Error>>) -> Option<T> {
    let error = match outcome {
        Ok(value) => return Some(value),
        Err(error) => error.into(),
    };
    assert!(!error.faults().is_empty());
    for fault in error.faults() {
        assert!(!fault.message.is_empty());
        assert_printable(&fault.to_string());
    }
    None
}

/// No line of `shown` can move a terminal's cursor.
pub fn assert_printable(shown: &str) {
    for cell in shown.split(['\n', '\t']) {
        assert_eq!(text::printable(cell), cell);
    }
}

/// Whether [`SECRET`] is in a token or password of `config`, and nowhere else in its `input`.
pub fn holds_secret(input: &[u8], config: &Kubeconfig) -> bool {
    let input = String::from_utf8_lossy(input);
    let mut secrets = config.users.values().flat_map(|user| [&user.token, &user.password]);
    let has_alias = input.contains('*');
    input.matches(SECRET).count() == 1
        && !has_alias
        && secrets.any(|secret| secret.expose().contains(SECRET))
}

/// `config` reads back the same from YAML and from JSON.
pub fn assert_survives_emit(config: &Kubeconfig) {
    // Neither we nor kubectl read a key of over 1,024 characters from JSON.
    let has_long_key = |line: &str| line.rfind("\": ").is_some_and(|end| end > 1000);
    let json = text::to_json(config).unwrap();
    let json = (!json.lines().any(has_long_key)).then_some(json);
    for emitted in json.into_iter().chain([config.to_yaml()]) {
        let read = Kubeconfig::parse(&emitted).unwrap_or_else(|error| panic!("{error}\n{emitted}"));
        assert_eq!(read, *config, "{emitted}");
    }
}

/// The files that the seeds name, with new keys.
pub fn files() -> Vec<(&'static str, String)> {
    let ca = Authority::create("ca", YEAR, NOW).unwrap();
    let key = PrivateKey::generate().unwrap();
    let chain = ca.issue(&Subject::new("ci", ["view"]), &key, YEAR, NOW).unwrap();
    vec![
        ("/ca.crt", ca.certificate().to_pem()),
        ("/ca.key", ca.key().to_pem().expose().into()),
        ("/ci.crt", chain.to_pem()),
        ("/ci.key", key.to_pem().expose().into()),
        ("/token", "from-a-file\n".into()),
        ("/bin/login", String::new()),
        ("/team.yaml", include_str!("../seeds/kubeconfig/plain.yaml").replace(SECRET, "team")),
    ]
}

/// An environment that holds `files`.
pub fn environment(files: &[(&str, String)]) -> Snapshot {
    let empty = Snapshot::default().variable("PATH", "/bin").variable("HOME", "/").at(NOW);
    files.iter().fold(empty, |snapshot, (path, contents)| snapshot.file(path, contents))
}
