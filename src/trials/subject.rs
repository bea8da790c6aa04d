//! What trials are run on.

use std::path::Path;
use std::time::Duration;

use super::course::Course;
use crate::change::{Diff, Probes};
use crate::check::{Readings, Setting};
use crate::model::aim::Aim;
use crate::model::definition::{Check, Definition};
use crate::model::inference::Questions;
use crate::model::pass::CheckResult;
use crate::model::setback;

const LEAST_TIME_FOR_ADVICE: Duration = Duration::from_secs(20);

/// A green check, and the change behind it.
pub struct Subject<'a> {
    /// For what it lets a trial touch.
    pub definition: &'a Definition,
    pub contract: &'a [Check],
    pub setting: &'a Setting<'a>,
    pub now: &'a [CheckResult],
    /// What the checks showed on the base. If that is not known, a trial finds out.
    pub base: Option<&'a Readings>,
    pub diff: &'a Diff<'a>,
    /// Some of the base's test files are older than those that gave its readings.
    pub is_inherited: bool,
    pub asks: Questions,
    /// The number that the loop improves.
    pub aim: Option<Aim<'a>>,
    /// The longest that the checks have been seen to take.
    pub pace: Duration,
    /// For all trials together.
    pub time: Duration,
    /// The folder for their logs.
    pub logs: Option<&'a Path>,
}

impl Subject<'_> {
    /// How long runs may take that only advise, such as those of mutants: as long as one check,
    /// or some seconds if the check is quicker than that.
    pub(super) fn time_for_advice(&self) -> Duration {
        self.pace.max(LEAST_TIME_FOR_ADVICE)
    }

    pub(super) fn choose_probes(&self) -> Probes {
        self.diff.probes(self.definition.mutants > 0)
    }

    /// Whether a run of the base's mix should give the results that the baseline gave.
    pub(super) fn can_repeat_base(&self) -> bool {
        let was_measured = |base: &Readings| base.values().all(|reading| !reading.is_assumed);
        self.base.is_some_and(was_measured)
            && !self.is_inherited
            && !self.diff.has_allowed_changes()
            && self.diff.untried().next().is_none()
    }

    /// Every check, as the user runs it.
    pub(super) fn gate(&self) -> Course {
        let checks = self.contract.iter().map(|check| check.name.clone()).collect();
        Course { checks, selection: None }
    }

    /// The names of the checks that run tests. A trial asks about nothing else.
    pub(super) fn suites(&self) -> Vec<String> {
        let suites: Vec<_> = setback::suites(self.now).map(|suite| &suite.name).collect();
        let mut names = self.gate().checks;
        names.retain(|name| suites.contains(&name));
        names
    }
}
