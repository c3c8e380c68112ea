//! A plugin's reply as the credential cache keeps it.
//!
//! A line has the format's version, the key, the seconds between which the reply is handed out,
//! and its length. The reply follows, and then the ids of the processes that were given it.

use jiff::Timestamp;

/// A reply from the cache.
pub struct Kept<'a> {
    /// What the plugin printed.
    pub output: &'a [u8],
    /// When it is no longer handed out.
    pub until: Timestamp,
    /// The id of each process that was given it, in little-endian order.
    pub given_to: &'a [[u8; 4]],
}

impl<'a> Kept<'a> {
    /// The file for `output`, which is handed out from `now` and before `until`.
    pub fn write(key: &str, output: &[u8], until: Timestamp, now: Timestamp) -> Vec<u8> {
        let line = format!("1 {key} {} {} {}\n", now.as_second(), until.as_second(), output.len());
        [line.as_bytes(), output].concat()
    }

    /// The reply in `file`, if it is whole, belongs to `key`, and may be handed out `now`.
    pub fn read(key: &str, file: &'a [u8], now: Timestamp) -> Option<Self> {
        let (line, rest) = file.split_at(memchr::memchr(b'\n', file)? + 1);
        let words = Vec::from_iter(str::from_utf8(line).ok()?.split_whitespace().take(6));
        let ["1", written_key, from, until, length] = words[..] else { return None };
        let time = |seconds: &str| Timestamp::from_second(seconds.parse().ok()?).ok();
        let (output, given_to) = rest.split_at_checked(length.parse().ok()?)?;
        let kept = Self { output, until: time(until)?, given_to: given_to.as_chunks().0 };
        // A reply from the future means that the clock was set back, so its age is unknown.
        (written_key == key && (time(from)?..kept.until).contains(&now)).then_some(kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_handed_out_whole_and_only_in_its_time() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let file = Kept::write("key", b"a\nb", at(900), at(0));
        let read = |key, file, now| Kept::read(key, file, at(now)).map(|kept| kept.output);
        assert_eq!(read("key", &file, 899), Some(&b"a\nb"[..]));
        assert_eq!([read("key", &file, 900), read("key", &file, -1)], [None; 2]);
        assert_eq!(read("other", &file, 0), None);
        assert!((0..file.len()).all(|length| read("key", &file[..length], 0).is_none()));
    }
}
