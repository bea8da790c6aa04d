//! When each session in a shared checkout called its tools, which tells whose edit a file has.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store::runs::Run;
use crate::sys::{files, names};
use crate::tree::listing::Stamp;

/// File times come from a coarser clock than ours, and can be this much behind it.
const CLOCK_LAG: Duration = Duration::from_millis(10);

/// What a session is doing until its next call.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Activity {
    /// Editing the file with this path from the top.
    Writing(String),
    /// Running a command, which may change any file.
    Running,
    /// Nothing that could change a file of the checkout.
    Idle,
}

#[derive(Serialize, Deserialize)]
struct Call {
    at: SystemTime,
    activity: Activity,
}

/// One session's calls, oldest first.
pub struct Calls(Vec<Call>);

/// How strongly a session's calls say that it changed a file. The greater one wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    pub names_the_file: bool,
    called_at: SystemTime,
}

pub fn note(run: &Run, activity: Activity) -> Result<()> {
    let line = serde_json::to_string(&Call { at: SystemTime::now(), activity })? + "\n";
    let mut log = fs_err::File::options().append(true).create(true).open(file(run))?;
    Ok(log.write_all(line.as_bytes())?)
}

fn file(run: &Run) -> PathBuf {
    run.of_place("tool-calls.jsonl")
}

impl Calls {
    pub fn of(run: &Run) -> Result<Self> {
        let log = files::if_present(fs_err::read_to_string(file(run)))?.unwrap_or_default();
        Ok(Self(log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()))
    }

    pub fn has_written(&self, path: &str, since: Timestamp) -> bool {
        let since = UNIX_EPOCH + Duration::from_millis(since.as_millisecond().unsigned_abs());
        let writing = Activity::Writing(path.to_owned());
        self.0.iter().any(|call| call.activity == writing && call.at >= since)
    }

    /// `None` if the session was doing nothing that could change this file when it last changed.
    pub fn evidence(&self, top: &Path, path: &str) -> Option<Evidence> {
        let changed_at = changed_at(&top.join(names::path(path)))?;
        let ends = self.0.iter().skip(1).map(|next| Some(next.at)).chain([None]);
        let under_way = self.0.iter().zip(ends).filter(|(call, end)| {
            call.at <= changed_at + CLOCK_LAG && end.is_none_or(|end| changed_at <= end)
        });
        let evidence = under_way.filter_map(|(call, _)| {
            let names_the_file = matches!(&call.activity, Activity::Writing(own) if own == path);
            let could_change = names_the_file || call.activity == Activity::Running;
            could_change.then_some(Evidence { names_the_file, called_at: call.at })
        });
        evidence.max()
    }
}

/// For a deleted file, the time at which its folder last changed.
fn changed_at(file: &Path) -> Option<SystemTime> {
    match Stamp::at(file) {
        Some(stamp) => Some(stamp.changed),
        None => file.ancestors().find_map(|folder| folder.metadata().ok()?.modified().ok()),
    }
}
