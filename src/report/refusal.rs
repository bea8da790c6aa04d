//! The words for what the engine will not do.

use std::fmt::{self, Display, Formatter};

use super::{finding, trials};
use crate::engine::refusal::{NotDone, Refusal};
use crate::model::obligation::Objection;
use crate::model::pass::Pass;
use crate::syntax::text::{shell_word, some_of};

impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interrupted => write!(f, "the check was interrupted"),
            Self::NoSession => write!(f, "a run needs an owner, and the session id is empty"),
            Self::Busy { name, id } => write!(
                f,
                "this session already runs the loop `{name}` (run {id}); end it first with \
                 `loophook disarm`"
            ),
            Self::NoCommand { kind, root, suites, name } => {
                write!(f, "found no {kind} command in {}", root.display())?;
                if !suites.is_empty() {
                    let quoted: Vec<_> = suites.iter().map(|suite| format!("`{suite}`")).collect();
                    write!(f, " that runs all of {}", some_of(&quoted, 4))?;
                }
                write!(
                    f,
                    ". Ask the user which command to use, then run `loophook arm {name} --check \
                     'COMMAND'`; in a terminal, `loophook run` takes the same"
                )
            }
            Self::NoCommandForTurns(root) => write!(
                f,
                "no test command was found in {}; give one with `loophook arm --always --check \
                 'COMMAND'`",
                root.display()
            ),
            Self::NotInstalled(program) => write!(
                f,
                "`{program}` is not installed, so the check cannot run; install it or put it on \
                 the PATH"
            ),
            Self::NoNumber(name) => write!(
                f,
                "the check prints no {name}; have it print `{name}=NUMBER`, or give {name} a \
                 pattern under `metrics`"
            ),
            Self::NoWayBack => {
                write!(f, "no snapshot can be taken here, so the best files could not be put back")
            }
            Self::Over(id) => write!(f, "run {id} has ended; `loophook status` shows how"),
            Self::Unanswered(id) => {
                write!(f, "run {id} is blocked until a person types an answer in its session")
            }
            Self::CannotFollow(top) => {
                write!(f, "the run cannot follow the session into the worktree {}", top.display())
            }
            Self::NothingToApprove(id) => write!(f, "run {id} has nothing that awaits approval"),
            Self::WorkAbsent(paths) => write!(
                f,
                "nothing is approved, since the run's work is no longer in {}. If it is stashed \
                 or on another branch, bring it back and approve again",
                some_of(paths, 10)
            ),
            Self::FilesMoved(paths) => write!(
                f,
                "nothing is approved, since these files have changed after they were shown: {}. \
                 Look at them, and approve again",
                some_of(paths, 10)
            ),
            Self::NotApproved { pass, is_void: true } => {
                write!(f, "nothing is approved, since {}", obstacle(pass))
            }
            Self::NotApproved { pass, is_void: false } => {
                write!(f, "the findings are approved, but {}", obstacle(pass))
            }
        }
    }
}

/// Why the pass of an approval did not make the run pass.
pub fn obstacle(pass: &Pass) -> String {
    if let Some(finding) = pass.findings.iter().find(|finding| finding.is_blocking()) {
        return format!("there is a new finding: {finding}");
    }
    match pass.objection() {
        Some(objection) => objection.to_string(),
        None => format!("the check is not green: {}", pass.showed()),
    }
}

impl Display for NotDone {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoCheck(list) => write!(
                f,
                "there is no check to run: end the item with (check: `CMD`), or give {} a line \
                 **Stop condition:** `CMD` exits 0, which asks nothing else of a command",
                list.display()
            ),
            Self::NotAllowed(command) => write!(
                f,
                "no person has allowed its check yet; ask for that by running: loophook task allow {}",
                shell_word(command)
            ),
            Self::Red { showed, excerpt } => f.write_str(format!("{showed}\n{excerpt}").trim_end()),
            Self::NotRun(showed) => write!(f, "the tests did not run: {showed}"),
            Self::StillFails => write!(f, "it still fails"),
            Self::NotSeen(showed) => {
                write!(f, "it was not seen to pass, so it may be skipped or gone: {showed}")
            }
            Self::BreaksOthers(tests) => {
                write!(f, "it passes, but these now fail: {}", some_of(tests, 5))
            }
            Self::Weakened(found) => write!(
                f,
                "{found}. {} If the item needs that change, run `loophook declare \"REASON\"`.",
                finding::remedy(found)
            ),
            Self::NotShown(gap) => {
                write!(f, "{}. {}", Objection::NotShown(*gap), trials::next_step(*gap, true))
            }
            Self::Rejected(reasons) => write!(f, "the checker rejected this work: {reasons}"),
            Self::NotReviewed => write!(
                f,
                "the check passed, but the checker has not approved this work; run the \
                 `loop-checker` agent, edit nothing, and then mark it done again"
            ),
        }
    }
}
