//! Lengths of time, as Tests and steps give them.

use jiff::SignedDuration;

const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 7);

/// Reads a duration such as `1m30s`, of at most a week.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    let duration = if text == "0" { Some(SignedDuration::ZERO) } else { text.parse().ok() };
    duration.filter(|duration| (SignedDuration::ZERO..=LONGEST).contains(duration))
}
