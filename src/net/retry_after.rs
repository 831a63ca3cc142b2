//! Works out how long a server wants to be left alone.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::reply::Reply;

/// Servers give the end of a rate limit either as a delay or as a Unix time, under the same names.
/// No delay is this many seconds long.
const LEAST_UNIX_TIME: f64 = 1e9;

/// Returns the wait that the headers of `reply` ask for, if they ask for one.
pub(super) fn requested_wait(reply: &Reply) -> Option<Duration> {
    if let Some(wait) = reply.retry_after.as_deref().and_then(parse_retry_after) {
        return Some(wait);
    }
    // Every answer may tell when the limit is renewed, also one that has failed for another reason.
    if reply.status != 429 {
        return None;
    }
    parse_reset(reply.rate_limit_reset.as_deref()?)
}

/// Parses the header `Retry-After`, which is a number of seconds or a date.
fn parse_retry_after(text: &str) -> Option<Duration> {
    if let Ok(seconds) = text.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = DateTimeParser::new().parse_timestamp(text.trim()).ok()?;
    date.duration_since(Timestamp::now()).try_into().ok()
}

/// Parses the header `RateLimit-Reset` or `X-RateLimit-Reset`.
fn parse_reset(text: &str) -> Option<Duration> {
    let mut seconds: f64 = text.trim().parse().ok()?;
    // Some servers count the Unix time in milliseconds.
    if seconds >= LEAST_UNIX_TIME * 1000.0 {
        seconds /= 1000.0;
    }
    if seconds >= LEAST_UNIX_TIME {
        seconds -= Timestamp::now().as_second() as f64;
    }
    Duration::try_from_secs_f64(seconds).ok()
}
