//! The facts that a verdict rests on, and which trials it needs.

use crate::model::aim::Aim;
use crate::model::definition::{Definition, NewTests};
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::journal::{Declaration, Record, Review};
use crate::model::obligation::{Obligation, Owed};
use crate::model::pass::{CheckResult, Pass};
use crate::model::tally::Tally;
use crate::model::trials::Trials;

/// Green checks, and all that is known of the work behind them.
#[derive(Default)]
pub struct Case<'a> {
    pub terms: Terms,
    /// The pass that was taken at arming. An audit has none.
    pub baseline: Option<&'a Pass>,
    pub checks: &'a [CheckResult],
    /// The files are known to be those of the base.
    pub is_unchanged: bool,
    /// Red tests are green, the product is as it was, and files that git ignores were edited.
    pub is_mended_in_ignored_files: bool,
    /// A script, a recipe or a setting of the check was added or changed.
    pub touches_harness: bool,
    /// What was found without a trial.
    pub found: Vec<Finding>,
    pub trials: Trials,
    pub statements: Statements<'a>,
    /// The obligations that are in the journal already.
    pub recorded: Vec<&'a Obligation>,
    /// When an item is judged: the tests that have shown an earlier item, and can show no other.
    pub spent_tests: Vec<&'a String>,
    pub items: Option<&'a Tally>,
    pub measurement: Option<Measurement<'a>>,
    /// The checker's word on these very files, if it has spoken.
    pub review: Option<&'a Review>,
    /// Its rejections so far, of whatever files.
    pub rejections: Vec<&'a Review>,
    /// The agent has not yet been sent back for a function that no test runs, and has a pass left.
    pub may_ask_for_coverage: bool,
}

/// What the work is held to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terms {
    pub new_tests: NewTests,
    /// A person has asked for something beyond the loop's goal.
    pub has_request: bool,
    /// See [`Owed::Test`].
    pub owes_test: bool,
    /// See [`Owed::Proof`].
    pub owes_proof: bool,
    pub has_checker: bool,
}

/// What the agent and a person have said of the change.
#[derive(Default)]
pub struct Statements<'a> {
    pub declarations: Vec<&'a Declaration>,
    /// The reason that the agent has declared for having no test that shows its work.
    pub excuse: Option<&'a str>,
    /// The ids of the findings, and the fingerprints of the edits, that a person has accepted.
    pub accepted: Vec<&'a String>,
    /// The tree that is judged. A declaration that was made on this very tree covers all its edits.
    pub tree: Option<&'a String>,
}

/// The number of a loop that improves one.
pub struct Measurement<'a> {
    pub aim: Aim<'a>,
    pub number: Option<f64>,
    pub best: Option<f64>,
    pub has_files_of_best: bool,
}

impl Terms {
    pub fn of_run(definition: &Definition, record: &Record) -> Self {
        Self {
            new_tests: definition.new_tests,
            has_request: record.arming.request().is_some(),
            owes_test: record.owes(&Owed::Test),
            owes_proof: record.arming.is_of_a_task(),
            has_checker: record.has_checker(definition),
        }
    }
}

/// Whether a run takes on [`Owed::Test`] at arming. `can_show` says that its checks run tests, and
/// can be run on other files.
pub fn owes_test(
    definition: &Definition,
    has_request: bool,
    baseline: &Pass,
    can_show: bool,
) -> bool {
    match definition.new_tests {
        NewTests::Required => true,
        NewTests::Off => false,
        NewTests::Auto => {
            // Each item of a list is shown by itself, and a better number needs no test. Nor does
            // a red baseline: the tests that turn green show the change.
            let is_one_request =
                has_request && definition.tasks.is_none() && definition.aim().is_none();
            // A runner that chooses its tests by what has changed finds none at the start. Any edit
            // then makes it run some, and pass.
            let chose_none = baseline.outcome == Outcome::Unproven
                && baseline.checks.iter().any(|check| check.reading.selects_tests);
            is_one_request && can_show && (baseline.outcome == Outcome::Pass || chose_none)
        }
    }
}

impl<'a> Statements<'a> {
    pub fn of_run(record: &'a Record, tree: Option<&'a String>) -> Self {
        Self {
            declarations: record.declarations().collect(),
            excuse: record.own_declarations().next_back().map(|last| last.reason.as_str()),
            accepted: record.accepted().collect(),
            tree,
        }
    }

    pub fn accepts(&self, id: &String) -> bool {
        self.accepted.contains(&id)
    }
}

impl Case<'_> {
    /// Whether the trials must look for a test that shows the change. This is asked before they
    /// run, so it reads nothing that they fill in.
    pub fn needs_a_shown_test(&self) -> bool {
        let terms = self.terms;
        if !terms.owes_proof || terms.new_tests != NewTests::Auto {
            return terms.owes_test;
        }
        if self.is_proven_by_its_command() {
            return false;
        }
        let runs_tests = self.checks.iter().any(|check| check.reading.runs_tests);
        terms.owes_test || runs_tests || self.first_check_was_red()
    }

    /// Whether the trials must say which changed code runs, even if there is no test to show the
    /// change. Declared work can pass only if all of its code runs.
    pub fn needs_probes(&self) -> bool {
        self.terms.has_checker && self.statements.excuse.is_some()
    }

    pub(super) fn began_green(&self) -> bool {
        self.baseline.is_some_and(|baseline| baseline.outcome == Outcome::Pass)
    }

    /// Whether a task's first check, which is its acceptance, has gone from red to green.
    pub(super) fn is_proven_by_its_command(&self) -> bool {
        // A script that the work has written failed at the baseline only because it did not exist
        // yet, so its turning green proves nothing.
        let runs_tests = self.checks.first().is_some_and(|check| check.reading.runs_tests);
        let is_own_script = self.touches_harness && !runs_tests;
        self.first_check_was_red() && !is_own_script
    }

    fn first_check_was_red(&self) -> bool {
        let then = self.baseline.and_then(|baseline| baseline.checks.first());
        self.checks.first().zip(then).is_some_and(|(now, then)| now.was_red_in(then))
    }
}
