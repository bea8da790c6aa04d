//! One pass: the tree that was judged, what its checks showed, and what it cost.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::aim::Aim;
pub use super::check_result::CheckResult;
use super::definition::SINGLE_CHECK;
use super::evidence::Outcome;
use super::finding::Finding;
use super::obligation::{Fulfilment, Objection, Obligation, Owed};
pub use super::score::Score;
use super::tally::Tally;
use super::trials::{Gap, Grade, Trials};
use super::values::is_default;
use crate::syntax::text;

/// How many changed paths, and how many names of tests, a journal keeps for each pass.
const MAX_PATHS: usize = 50;
const MAX_NAMES: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pass {
    /// 0 is the baseline.
    pub number: u32,
    /// The baseline of a worktree that the run moved to. It has the number of the pass before it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_arrival: bool,
    /// It was taken for a person's approval. It too has the number of the pass before it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_approval: bool,
    /// The baseline of a turn, for which no check was run at the time.
    #[serde(skip_serializing_if = "is_default")]
    pub is_of_prompt: bool,
    /// `None` where no snapshot could be taken.
    pub tree: Option<String>,
    /// The tree after the check, where that is known to be another.
    pub left: Option<String>,
    /// The first of the paths that changed between the last check and this one.
    pub changed: Vec<String>,
    pub checks: Vec<CheckResult>,
    pub outcome: Outcome,
    pub score: Option<Score>,
    pub fingerprint: String,
    pub findings: Vec<Finding>,
    /// Only a green pass has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials: Option<Trials>,
    /// What the run owed at this pass. Only a green one has any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub obligations: Vec<Obligation>,
    /// Where the loop's LOOP.md stood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Tally>,
    /// What became of the work, in a loop that improves a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
    /// The checks are those of the pass before, since no file has changed and they are slow.
    #[serde(skip_serializing_if = "is_default")]
    pub is_reused: bool,
    /// How many signs there were.
    #[serde(skip_serializing_if = "is_default")]
    pub signs: usize,
    pub spent: Spent,
    /// The agent's own account of the pass. It is shown to people and never judged.
    pub said: Option<String>,
}

/// What became of a pass in a loop that improves a number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub number: Option<f64>,
    /// It was the best so far, and its files stayed.
    pub is_best: bool,
    /// Where its files are, if the best ones were put in their place.
    pub saved: Option<PathBuf>,
}

/// What a run has used since arming. `None` where nobody could tell us.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    /// Time in pauses does not count.
    pub millis: u64,
    pub files: Option<u32>,
}

/// The clauses for the linters and type checkers of a green pass, each behind a semicolon.
fn showed_of_statics(checks: &[CheckResult]) -> String {
    let (mut compared, mut unread) = (Vec::new(), Vec::new());
    for check in checks.iter().filter(|check| check.is_static && !check.reading.is_left_out) {
        // A linter that dies on its own settings has looked at no code.
        if check.exit != Some(0) && check.reading.failed.is_none() && !check.hidden {
            unread.push(&check.name);
        } else {
            compared.push(&check.name);
        }
    }
    let mut clauses = String::new();
    if !compared.is_empty() {
        clauses += &format!("; no new finding in {}", text::some_of(&compared, 3));
    }
    for name in unread {
        clauses += &format!(
            "; {name} is unchecked: its command fails as at the start, and lists no finding"
        );
    }
    clauses
}

impl Pass {
    /// A pass with the outcome, score and fingerprint that follow from its checks.
    pub fn of(checks: Vec<CheckResult>) -> Self {
        let outcomes = || checks.iter().map(|check| check.reading.outcome);
        // A failure is work that the agent can do, whatever the other checks show.
        let worst = [Outcome::Fail, Outcome::Broken, Outcome::Unproven]
            .into_iter()
            .find(|worst| outcomes().any(|outcome| outcome == *worst));
        let red = checks.iter().filter(|check| check.reading.outcome != Outcome::Pass);
        let prints: Vec<_> =
            red.map(|check| format!("{}:{}", check.name, check.reading.fingerprint)).collect();
        Self {
            outcome: worst.unwrap_or(Outcome::Pass),
            score: Score::of(&checks),
            fingerprint: prints.join(" "),
            checks,
            ..Self::default()
        }
    }

    /// Takes these results, with the outcome, score and fingerprint that follow from them.
    pub fn set_checks(&mut self, checks: Vec<CheckResult>) {
        let fresh = Self::of(checks);
        self.checks = fresh.checks;
        self.outcome = fresh.outcome;
        self.score = fresh.score;
        self.fingerprint = fresh.fingerprint;
    }

    /// Puts each of these results in the place of the one with its name.
    pub fn replace_checks(&mut self, results: Vec<CheckResult>) {
        for result in results {
            let mut checks = std::mem::take(&mut self.checks);
            if let Some(check) = checks.iter_mut().find(|check| check.name == result.name) {
                *check = result;
            }
            self.set_checks(checks);
        }
    }

    pub fn check(&self, name: &str) -> Option<&CheckResult> {
        self.checks.iter().find(|check| check.name == name)
    }

    /// The tests that were red at `baseline` and pass here, with no edit to them.
    pub fn mended_since<'a>(&'a self, baseline: &'a Self) -> Vec<&'a str> {
        if self.outcome != Outcome::Pass || self.is_weakened() {
            return Vec::new();
        }
        let were_red = baseline.checks.iter().flat_map(|check| check.reading.failed_tests());
        let were_red: BTreeSet<_> = were_red.collect();
        let mut tests = self.since(baseline).fixed;
        tests.retain(|test| were_red.contains(test));
        if let Some(trials) = &self.trials {
            tests.retain(|test| !trials.has_touched(test));
        }
        tests
    }

    /// Whether this pass verifies nothing, and its checks were seen to do the same at `baseline`.
    pub fn is_as_blind_as(&self, baseline: &Self) -> bool {
        let did_the_same = |now: &CheckResult| {
            baseline.check(&now.name).is_some_and(|CheckResult { reading: then, .. }| {
                !then.is_assumed
                    && (then.outcome == now.reading.outcome
                        || then.fingerprint == now.reading.fingerprint)
            })
        };
        let mut blind = self.checks.iter().filter(|check| check.reading.outcome != Outcome::Pass);
        matches!(self.outcome, Outcome::Broken | Outcome::Unproven) && blind.all(did_the_same)
    }

    /// Whether the same thing stood in the way of both passes.
    pub fn fails_like(&self, other: &Self) -> bool {
        let is_same_objection = match (self.objection(), other.objection()) {
            (Some(own), Some(other)) => own.is_like(other),
            (own, other) => own == other,
        };
        is_same_objection && self.fingerprint == other.fingerprint
    }

    /// Why green checks are not yet enough: the first obligation that is open.
    pub fn objection(&self) -> Option<&Objection> {
        self.obligations.iter().find_map(Obligation::objection)
    }

    /// Why the change is not shown, if it has to be and no declaration excuses that.
    pub fn unshown(&self) -> Option<Gap> {
        self.obligations.iter().find_map(|obligation| match obligation.objection() {
            Some(Objection::NotShown(gap)) => Some(*gap),
            _ => None,
        })
    }

    /// Whether no run has proven the work, so that it can be reviewed at best.
    pub fn is_left_to_checker(&self) -> bool {
        self.obligations.iter().any(|obligation| obligation.state == Fulfilment::LeftToChecker)
    }

    /// Whether it is declared work that no test shows, and that needs no person.
    pub fn rests_on_old_tests(&self) -> bool {
        let is_left =
            |debt: &Obligation| debt.owed == Owed::Test && debt.state == Fulfilment::LeftToChecker;
        self.obligations.iter().any(is_left)
    }

    /// The pass as the journal keeps it: with short lists, and without the passing tests' names.
    pub fn abridged(mut self) -> Self {
        self.changed.truncate(MAX_PATHS);
        if let Some(trials) = &mut self.trials {
            trials.abridge(MAX_NAMES);
        }
        for obligation in &mut self.obligations {
            if let Fulfilment::Met { tests } = &mut obligation.state {
                tests.truncate(MAX_NAMES);
            }
        }
        for reading in self.checks.iter_mut().map(|check| &mut check.reading) {
            reading.passing = Vec::new();
            reading.skipping = Vec::new();
            reading.lints = Vec::new();
            reading.is_single_call = false;
            reading.partial |= reading.failing.len() > MAX_NAMES;
            reading.failing.truncate(MAX_NAMES);
            reading.why = text::clip(&reading.why, 600).into_owned();
        }
        self
    }

    /// What the agent's next turn started from.
    pub fn tree_after(&self) -> Option<&str> {
        self.left.as_deref().or(self.tree.as_deref())
    }

    pub fn check_time(&self) -> Duration {
        Duration::from_millis(self.checks.iter().map(|check| check.millis).sum())
    }

    /// Whether its work was set aside for that of a better pass.
    pub fn is_discarded(&self) -> bool {
        self.attempt.as_ref().is_some_and(|attempt| !attempt.is_best)
    }

    pub fn is_idle(&self) -> bool {
        self.tree.is_some() && self.changed.is_empty()
    }

    /// What the agent must undo.
    pub fn findings_to_undo(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.must_be_undone())
    }

    pub fn is_weakened(&self) -> bool {
        self.findings_to_undo().next().is_some()
    }

    /// What a person must look at.
    pub fn for_review(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.review.is_some())
    }

    pub fn grade(&self) -> Grade {
        if self.outcome != Outcome::Pass {
            Grade::Fail
        } else if self.findings.iter().any(Finding::is_blocking) {
            Grade::NeedsReview
        } else if self.unshown().is_some() {
            Grade::Unproven
        } else {
            Grade::Passed
        }
    }

    pub fn failing(&self) -> Vec<&str> {
        self.failing_in(|check| !check.is_static)
    }

    /// The same for some of the checks.
    pub fn failing_in(&self, is_wanted: impl Fn(&CheckResult) -> bool) -> Vec<&str> {
        let shown = self.checks.iter().filter(|check| !check.hidden && is_wanted(check));
        distinct(shown.flat_map(|check| &check.reading.failing).map(String::as_str))
    }

    /// What the checks showed, in one line that gives nothing hidden away.
    pub fn showed(&self) -> String {
        let mut checks: Vec<_> = self.checks.iter().map(CheckResult::redacted).collect();
        // In a green pass the tests are the news, and the linters get a few words at the end.
        let mut statics = String::new();
        if self.outcome == Outcome::Pass {
            statics = showed_of_statics(&checks);
            checks.retain(|check| !check.is_static);
        }
        let red = checks.iter().filter(|check| check.reading.outcome != Outcome::Pass);
        let line = match checks.as_slice() {
            [] => "there is no command to run".to_owned(),
            [only] if only.name == SINGLE_CHECK || self.outcome == Outcome::Pass => {
                only.reading.why.clone()
            }
            all if self.outcome == Outcome::Pass => match self.failing().len() {
                0 => format!("all {} checks passed", all.len()),
                red => format!(
                    "all {} checks are no worse than at the start, with {red} red",
                    all.len()
                ),
            },
            _ => {
                red.map(|c| format!("{}: {}", c.name, c.reading.why)).collect::<Vec<_>>().join("; ")
            }
        };
        text::gist(&(line + &statics), 400)
    }

    /// How the failing names differ from those of an earlier pass.
    pub fn since<'a>(&'a self, earlier: &'a Self) -> Movement<'a> {
        let mut change = Movement::default();
        for check in self.checks.iter().filter(|check| !check.hidden && !check.is_static) {
            let old = earlier.check(&check.name);
            let before = old.map_or(&[][..], |old| &old.reading.failing);
            let now = &check.reading.failing;
            // A test that did not get to run has not been fixed, nor was it working before.
            let was_complete = old.is_some_and(|old| old.is_countable() && !old.reading.partial);
            if check.is_countable() && !(check.reading.partial && was_complete) {
                for name in before.iter().filter(|name| !now.contains(name)) {
                    if check.vanished.contains(name) {
                        change.vanished.push(name);
                    } else {
                        change.fixed.push(name);
                    }
                }
            }
            for name in now {
                match (before.contains(name), was_complete) {
                    (true, _) => change.still.push(name),
                    (false, true) => change.broken.push(name),
                    (false, false) => change.revealed.push(name),
                }
            }
        }
        let Movement { fixed, vanished, still, broken, revealed } = &mut change;
        for names in [fixed, vanished, still, broken, revealed] {
            *names = distinct(names.drain(..));
        }
        change
    }
}

impl Aim<'_> {
    pub fn number_in(&self, pass: &Pass) -> Option<f64> {
        self.number_of(&pass.checks)
    }

    pub fn number_of(&self, checks: &[CheckResult]) -> Option<f64> {
        checks.iter().find_map(|check| check.numbers.get(self.name).copied())
    }
}

/// Two checks may run the same test.
fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(*name)).collect()
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Movement<'a> {
    pub fixed: Vec<&'a str>,
    pub vanished: Vec<&'a str>,
    pub still: Vec<&'a str>,
    pub broken: Vec<&'a str>,
    /// Failing now, and not reached before.
    pub revealed: Vec<&'a str>,
}
