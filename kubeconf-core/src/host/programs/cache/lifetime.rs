//! How long the cache hands out a reply.

use jiff::{SignedDuration, Timestamp};

/// A reply is replaced when a tenth of its life is left, within these bounds.
const LEAST_MARGIN: SignedDuration = SignedDuration::from_secs(10);
const MOST_MARGIN: SignedDuration = SignedDuration::from_secs(60);
/// This bounds the harm of a change that the cache cannot see, as in a keychain or at the server.
const LONGEST: SignedDuration = SignedDuration::from_mins(15);

/// When a reply with this `expiry` is no longer handed out, or `None` if it ends too soon to keep.
pub(super) fn end(expiry: Timestamp, now: Timestamp) -> Option<Timestamp> {
    let life = expiry.duration_since(now);
    let margin = (life / 10).clamp(LEAST_MARGIN, MOST_MARGIN);
    let kept_for = (life - margin).min(LONGEST);
    now.checked_add(kept_for).ok().filter(|end| end.as_second() > now.as_second())
}

#[test]
fn a_reply_is_kept_until_shortly_before_it_expires_and_never_for_long() {
    let at = |second| Timestamp::from_second(second).unwrap();
    for (life, kept_for) in [(86_400, 900), (900, 840), (300, 270), (11, 1)] {
        assert_eq!(end(at(life), at(0)), Some(at(kept_for)));
    }
    assert_eq!([end(at(10), at(0)), end(at(-5), at(0))], [None; 2]);
}
