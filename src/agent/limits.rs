//! Usage limits: telling them from other failures, and sharing the wait.
//!
//! A limit belongs to an account, not to a run. It is kept in the state folder, where every
//! task and process that uses the provider finds it before launching.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::provider::{Failure, Provider};
use crate::model::values::Span;
use crate::store;
use crate::sys::files::{self, Lock};
use crate::sys::versioned;

const VERSION: u32 = 1;

/// With no reset time given, the wait doubles this many times and then stays.
const MAX_DOUBLINGS: u32 = 5;

/// Too many requests; unavailable; overloaded.
const STATUSES: [u64; 3] = [429, 503, 529];

/// For CLIs whose failure event has no status.
const PHRASES: [&str; 7] = [
    "usage limit",
    "rate limit",
    "quota",
    "too many requests",
    "resource_exhausted",
    "exhausted your capacity",
    "overloaded",
];

#[derive(Serialize, Deserialize)]
struct Limit {
    until: Timestamp,
    /// Limits met in a row.
    strikes: u32,
}

/// Whether waiting will cure this failure.
pub fn is_limit(failure: &Failure) -> bool {
    let message = failure.message.to_lowercase();
    match failure.status {
        Some(status) => STATUSES.contains(&status),
        None => PHRASES.iter().any(|phrase| message.contains(phrase)),
    }
}

/// When the provider may be used again, if not now.
pub fn in_force(provider: &Provider) -> Option<Timestamp> {
    read(provider).map(|limit| limit.until).filter(|&until| until > Timestamp::now())
}

pub fn record(provider: &Provider, failure: &Failure, reset: Option<Timestamp>) -> Result<()> {
    let path = path(provider)?;
    let _lock = Lock::acquire(&path.with_extension("lock"))?;
    let now = ZonedDateTime::now();
    let reset = reset.or_else(|| reset_in(&failure.message, &now));
    let reset = reset.filter(|&reset| reset > now.timestamp());
    let (until, strikes) = match read(provider) {
        // Another task met the same limit.
        Some(known) if known.until > now.timestamp() => {
            (reset.unwrap_or(known.until).max(known.until), known.strikes)
        }
        past => {
            let strikes = past.map_or(0, |past| past.strikes);
            let pause: Duration = provider.retry_after.0 * 2_u32.pow(strikes.min(MAX_DOUBLINGS));
            (reset.unwrap_or(now.timestamp() + pause), strikes.saturating_add(1))
        }
    };
    versioned::write(&path, VERSION, &Limit { until, strikes })
}

/// After a turn that went well, the next wait starts short again.
pub fn forget(provider: &Provider) -> Result<()> {
    let path = path(provider)?;
    if path.exists() {
        let _lock = Lock::acquire(&path.with_extension("lock"))?;
        if in_force(provider).is_none() {
            files::if_present(fs_err::remove_file(path))?;
        }
    }
    Ok(())
}

/// Forgets every recorded limit, as after a change of account. One that is still in force is found
/// again by the next launch. False if there was none.
pub fn lift() -> Result<bool> {
    let mut limited = Provider::all()?;
    limited.retain(|provider| in_force(provider).is_some());
    for provider in &limited {
        files::if_present(fs_err::remove_file(path(provider)?))?;
    }
    Ok(!limited.is_empty())
}

fn path(provider: &Provider) -> Result<PathBuf> {
    Ok(store::home()?.join("limits").join(format!("{}.json", provider.name)))
}

/// A damaged file reads as no limit. The next launch then runs into the limit and records it again.
fn read(provider: &Provider) -> Option<Limit> {
    versioned::read(&path(provider).ok()?, VERSION).ok()?
}

/// The reset time in a failure's message: `retry in 34.5s`, `Try again at 6:12 AM`,
/// `try again at Jan 3rd, 2027 6:12 PM` or `resets 3pm (Europe/Paris)`.
fn reset_in(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let find = |pattern: &str| Regex::new(pattern).ok()?.captures(message);
    if let Some(found) = find(r"(?i)(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?)+)") {
        return now.timestamp().checked_add(found[1].parse::<Span>().ok()?.0).ok();
    }
    let found = find(
        r"(?ix) (?:again|resets?) \s (?:at\s)?
          (?: (?<month>[a-z]{3}) \s (?<day>\d+) [a-z]*, \s (?<year>\d{4}) \s )?
          (?<hour>\d+) (?: :(?<minute>\d+) )? \s? (?<half>[ap]m) (?: \s\( (?<zone>[^)]+) \) )?",
    )?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let clock = format!("{}:{} {}", part("hour")?, part("minute").unwrap_or("00"), part("half")?);
    let now = part("zone").map_or_else(|| Some(now.clone()), |zone| now.in_tz(zone).ok())?;
    let at = |time: DateTime| {
        // The clock is shown without its seconds.
        let time = time.checked_add(SignedDuration::from_mins(1)).ok()?;
        now.time_zone().to_timestamp(time).ok()
    };
    if let Some(month) = part("month") {
        let date = format!("{month} {} {} {clock}", part("day")?, part("year")?);
        return at(DateTime::strptime("%b %d %Y %I:%M %p", date).ok()?);
    }
    let today = now.date().to_datetime(Time::strptime("%I:%M %p", clock).ok()?);
    // A time that has only just passed means clocks that differ, not a wait until tomorrow.
    let is_recent = |&time: &Timestamp| time > now.timestamp() - SignedDuration::from_mins(15);
    at(today).filter(is_recent).or_else(|| at(today.tomorrow().ok()?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Failure, is_limit, reset_in};
    use crate::testing::seeded;

    fn reset(message: &str) -> Option<String> {
        let now = "2026-12-25T10:00:00+02:00[+02:00]".parse().unwrap();
        reset_in(message, &now).map(|time| time.to_string())
    }

    #[test]
    fn reset_times_are_read_as_the_clis_write_them() {
        for (message, time) in [
            ("Try again at 11:12 AM.", "2026-12-25T09:13:00Z"),
            ("Try again at 6:12 AM.", "2026-12-26T04:13:00Z"),
            ("Try again at 9:55 AM.", "2026-12-25T07:56:00Z"),
            ("or try again at Jan 3rd, 2027 6:12 PM.", "2027-01-03T16:13:00Z"),
            ("Limit reached · resets 3pm (UTC)", "2026-12-25T15:01:00Z"),
            ("Please retry in 34.5s.", "2026-12-25T08:00:34.5Z"),
            ("Your quota will reset after 2h3m4s.", "2026-12-25T10:03:04Z"),
        ] {
            assert_eq!(reset(message).as_deref(), Some(time), "{message}");
        }
        assert_eq!(reset("Please wait and try again later."), None);
    }

    #[test]
    fn a_status_outranks_the_wording() {
        let limited =
            |message: &str, status| is_limit(&Failure { message: message.into(), status });
        assert!(limited("scripted", Some(429)) && limited("Quota exceeded.", None));
        assert!(!limited("no quota project is set", Some(403)) && !limited("Invalid key", None));
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 32, ..seeded() })]

        #[test]
        fn an_impossible_clock_is_no_reset_time(hour in 13_u64.., minute in 0_u8..) {
            prop_assert_eq!(reset(&format!("try again at {hour}:{minute} PM")), None);
        }
    }
}
