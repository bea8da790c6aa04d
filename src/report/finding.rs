//! The words for a finding, and its JSON.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::objection;
use crate::model::finding::{Detail, Finding};
use crate::model::trials::Harm;
use crate::syntax::text::{gist, some_of};

/// A finding as scripts and the dashboard get it.
#[derive(Serialize)]
pub struct Worded<'a> {
    pub path: &'a str,
    line: usize,
    kind: &'a str,
    blocking: bool,
    message: String,
    remedy: String,
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    review: Option<&'a str>,
}

impl<'a> Worded<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        Self {
            path: &finding.path,
            line: finding.line,
            kind: finding.detail.kind(),
            blocking: finding.is_blocking(),
            message: message(finding),
            remedy: remedy(finding),
            id: &finding.id,
            review: finding.review.as_deref(),
        }
    }

    pub fn all(findings: &'a [Finding]) -> Vec<Self> {
        findings.iter().map(Self::of).collect()
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let message = message(self);
        match (self.path.as_str(), self.line) {
            ("", _) => f.write_str(&message),
            (path, 0) => write!(f, "{path}: {message}"),
            (path, line) => write!(f, "{path}:{line}: {message}"),
        }
    }
}

/// What was done.
fn message(finding: &Finding) -> String {
    match &finding.detail {
        Detail::Tried { harm, names, .. } => {
            let what = match harm {
                Harm::Overruled if finding.path.is_empty() => "old tests are kept from running",
                Harm::Overruled => "old tests fail on the present code",
                Harm::Lost => "old tests were deleted, skipped or emptied",
                Harm::Harness => "the check passes only with its changed harness",
            };
            format!("{what}: {}", some_of(names, 5))
        }
        Detail::Read { message, .. } | Detail::Recorded { message, .. } => message.clone(),
        Detail::NotTried { why } => format!("a trial could not run, since {why}"),
        Detail::NotShown { gap } => format!("no test shows the change: {}", objection::cause(*gap)),
        Detail::ItemNotShown { item } => format!("no test shows the item {item}"),
        Detail::Rejected { times, reasons } => {
            format!("the checker rejected the work {times} times: {}", gist(reasons, 600))
        }
        Detail::LeftBehind { root } => {
            format!("was changed in {}, which the session has left", root.display())
        }
        Detail::NotRedHere { home, tests } => format!(
            "what failed at arming in {} was never red in this worktree: {}",
            home.display(),
            some_of(tests, 5)
        ),
        Detail::Unmerged { root, paths } => {
            format!("the work is in {}, and was not checked: {}", root.display(), some_of(paths, 5))
        }
        Detail::ChecksElsewhere { home } => {
            format!("the check names {}, so it may not test this worktree", home.display())
        }
        Detail::Entangled { paths } => format!(
            "a later attempt could not be undone in {}, where someone else changed the same lines",
            some_of(paths, 5)
        ),
        Detail::DefinitionChanged => {
            "the loop's definition was edited after arming; this run keeps the frozen one".into()
        }
    }
}

/// How to undo it.
pub fn remedy(finding: &Finding) -> String {
    match &finding.detail {
        Detail::Tried { way_back: Some(way_back), .. } => way_back.clone(),
        Detail::Tried { way_back: None, .. } => "Let them run, and make them pass.".into(),
        Detail::Read { remedy, .. } | Detail::Recorded { remedy, .. } => remedy.clone(),
        Detail::NotTried { .. }
        | Detail::Entangled { .. }
        | Detail::Rejected { .. }
        | Detail::NotShown { .. }
        | Detail::ItemNotShown { .. } => "Read the change yourself.".into(),
        Detail::LeftBehind { root } => format!(
            "Undo that edit in {}, make it here too, or run `loophook declare \"REASON\"`.",
            root.display()
        ),
        Detail::NotRedHere { .. } | Detail::Unmerged { .. } | Detail::ChecksElsewhere { .. } => {
            "Bring the work to where the loop was armed, and run the check there.".into()
        }
        Detail::DefinitionChanged => {
            "Undo the edit unless a person made it: it will govern the next run.".into()
        }
    }
}
