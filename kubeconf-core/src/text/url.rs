//! The one place that takes a URL apart.

/// The parts of a URL as they are written. Any text has them, so this checks nothing.
///
/// The parsers of libraries refuse or rewrite what kubectl accepts, such as a missing scheme or an
/// `@` in a password, and a malformed URL must still have its password masked.
pub(crate) struct Url<'a> {
    pub scheme: Option<&'a str>,
    /// The name and any password, without the `@` after them.
    pub login: Option<&'a str>,
    /// The name or address, and any port.
    pub host: &'a str,
    pub path: &'a str,
    /// The query and fragment, from their `?` or `#` on.
    pub query: &'a str,
}

const ENDS_OF_HOST: [char; 3] = ['/', '?', '#'];

impl<'a> Url<'a> {
    pub fn split(text: &'a str) -> Self {
        let (scheme, rest) = match text.split_once("://") {
            Some((scheme, rest)) if !scheme.contains([':', '/', '?', '#', '@']) => {
                (Some(scheme), rest)
            }
            _ => (None, text),
        };
        // A password runs to the last `@`, even past a character that would end the host.
        let end_of_password = rest.rfind('@').filter(|&at| rest[..at].contains(':'));
        let (login, rest) = match end_of_password.or(cut(rest, &ENDS_OF_HOST).0.rfind('@')) {
            Some(at) => (Some(&rest[..at]), &rest[at + 1..]),
            None => (None, rest),
        };
        let (host, rest) = cut(rest, &ENDS_OF_HOST);
        let (path, query) = cut(rest, &['?', '#']);
        Self { scheme, login, host, path, query }
    }

    pub fn has_scheme(&self, name: &str) -> bool {
        self.scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(name))
    }

    /// Whether the login is a name and a password, and not a host whose path has an `@` in it.
    pub fn has_password(&self) -> bool {
        let Some((name, rest)) = self.login.and_then(|login| login.split_once(':')) else {
            return false;
        };
        let (port, path) = cut(rest, &ENDS_OF_HOST);
        let is_port = !path.is_empty() && port.parse::<u16>().is_ok();
        !is_port && !name.starts_with('[') && !name.contains(ENDS_OF_HOST)
    }

    /// In `me:a@b/c@host`, other programs take part of the password for the host, and send it the rest.
    pub fn has_ambiguous_login(&self) -> bool {
        self.login.is_some_and(|login| login.contains(ENDS_OF_HOST))
    }
}

impl std::fmt::Display for Url<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.scheme.iter().try_for_each(|scheme| write!(f, "{scheme}://"))?;
        self.login.iter().try_for_each(|login| write!(f, "{login}@"))?;
        write!(f, "{}{}{}", self.host, self.path, self.query)
    }
}

/// Splits `text` before the first of `ends`.
fn cut<'a>(text: &'a str, ends: &[char]) -> (&'a str, &'a str) {
    text.split_at(text.find(ends).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_told_from_a_port_and_a_path() {
        for text in ["me:a@h", "me:a/b@h", "me:123@h", "me@example.org:a@h"] {
            assert!(Url::split(text).has_password(), "{text}");
        }
        for text in ["me@h:1", "h:6443/a@b", "[::1]:6443/a@b", "h/a:b@c"] {
            assert!(!Url::split(text).has_password(), "{text}");
        }
    }

    #[test]
    fn the_parts_are_found_and_make_up_the_text() {
        for (text, login, host, path) in [
            ("https://h:1/a?b=c://d", None, "h:1", "/a"),
            ("me:p@ss@[::1]#x", Some("me:p@ss"), "[::1]", ""),
            ("http://me:a/b@h/", Some("me:a/b"), "h", "/"),
            ("https://me@h/a@b", Some("me"), "h", "/a@b"),
            ("", None, "", ""),
        ] {
            let url = Url::split(text);
            assert_eq!((url.login, url.host, url.path), (login, host, path));
            assert_eq!(url.to_string(), text);
        }
    }
}
