//! How a caller follows an agent's turn while it goes on.

use std::fmt;

use jiff::Timestamp;

use super::provider::Usage;
use super::request::Conversation;
use crate::syntax::text;
use crate::sys::process;

pub(super) const LIFT: &str = "to try again now, as on another account, run `loophook resume`";

/// Something that has just happened. It displays as one line.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    Started {
        label: &'a str,
        provider: &'a str,
        resumed: bool,
    },
    /// Known early, so that it can be saved before a crash.
    Session(&'a Conversation),
    Call(&'a str),
    /// What a launch cost.
    Spent(Usage),
    Waiting {
        provider: &'a str,
        until: Timestamp,
    },
    Retrying(&'a str),
    /// The result of a pass.
    Judged(&'a str),
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Started { label, provider, resumed } => {
                let session = if resumed { "resumed" } else { "new session" };
                write!(f, "{label}: {provider}, {session}")
            }
            Self::Session(conversation) => write!(f, "session {}", conversation.id),
            Self::Call(line) | Self::Judged(line) => f.write_str(line),
            Self::Spent(usage) => write!(f, "spent {}", text::count(usage.tokens, "token")),
            Self::Waiting { provider, until } => {
                write!(
                    f,
                    "{provider} is at its usage limit; waiting until {}; {LIFT}",
                    local(until)
                )
            }
            Self::Retrying(why) => {
                write!(f, "trying again: {}", text::gist(why, 200))
            }
        }
    }
}

/// How a caller follows a turn, and stops it.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    /// Asked about twenty times a second.
    pub cancelled: &'a dyn Fn() -> bool,
    pub progress: &'a dyn Fn(Progress),
}

impl Watch<'_> {
    pub(super) fn tell(&self, progress: Progress) {
        (self.progress)(progress);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        process::interrupted() || (self.cancelled)()
    }
}

pub(super) fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%a %H:%M:%S %Z").to_string()
}
