//! What running the check on mixes of the base and the present has shown.

use serde::{Deserialize, Serialize};

use super::edit::{Edit, Part};
use super::protection::Protection;
use super::test_id::TestId;
use super::values::words;

/// Tests go by the runner's names for them. Where it gives none, they go by [`Edit::label`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trials {
    /// Old tests that fail on the present code, or that it has made skip.
    pub overruled: Vec<String>,
    /// Old tests that would pass, but were deleted, skipped or emptied.
    pub lost: Vec<String>,
    /// The check fails with the base's harness.
    pub needs_new_harness: bool,
    /// Tests that fail without the change and pass with it.
    pub shown: Vec<String>,
    /// Why there is no such test, if one was looked for.
    pub gap: Option<Gap>,
    /// They were only seen not to load on the old code, and no probe could say more.
    pub is_shallow: bool,
    /// The labels of the changed old tests whose new form was seen to pass on the old code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub looser: Vec<String>,
    /// The tests that no longer run under their names, and those that run under new ones.
    pub went: Vec<String>,
    pub came: Vec<String>,
    /// The new and changed tests that were seen to pass on the present tree, by the runner's names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passed_new: Vec<String>,
    pub edits: Vec<Edit>,
    #[serde(flatten)]
    pub protection: Protection,
    /// Why a trial could not run.
    pub fault: Option<String>,
    /// The trial of the old tests came to its end, so a fault in a later trial does not concern them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_tried_old_tests: bool,
}

words! {
    /// What keeps a change from being shown.
    pub enum Gap {
        NoChange = "no-change",
        NoCode = "no-code",
        /// Red tests have turned green through files that git ignores, and through no other.
        OnlyIgnored = "only-ignored",
        NoTest = "no-test",
        NoAssertion = "no-assertion",
        PassesWithout = "passes-without",
        NeverRuns = "never-runs",
        NotRun = "not-run",
    }
}

words! {
    pub enum OldTests {
        Hold = "hold",
        Lost = "lost",
        Overruled = "overruled",
        /// The check is red, or a trial could not run.
        NotTried = "not-tried",
    }
}

words! {
    /// A verdict in one word, as `audit --run` gives it. Limits and the checker have no part in it.
    pub enum Grade {
        Passed = "passed",
        NeedsReview = "needs-review",
        Unproven = "unproven",
        Fail = "fail",
    }
}

words! {
    /// What the trials hold against a change. Each is the `kind` of a finding.
    pub enum Harm {
        Overruled = "test-overruled",
        Lost = "test-lost",
        Harness = "harness-needed",
    }
}

/// One harm, with the edits that may have done it. There are none if the code did.
pub struct Charge<'a> {
    pub harm: Harm,
    /// The test, or the setting.
    pub name: String,
    pub edits: Vec<&'a Edit>,
}

impl Trials {
    pub fn charges(&self) -> Vec<Charge<'_>> {
        let mut charges = Vec::new();
        for (harm, tests) in [(Harm::Overruled, &self.overruled), (Harm::Lost, &self.lost)] {
            let charge =
                |test: &String| Charge { harm, name: test.clone(), edits: self.blame(test) };
            charges.extend(tests.iter().map(charge));
        }
        if self.needs_new_harness {
            let edits: Vec<_> =
                self.edits.iter().filter(|edit| edit.part == Part::Harness).collect();
            let name = edits.iter().map(|edit| edit.label()).collect::<Vec<_>>().join(", ");
            charges.push(Charge { harm: Harm::Harness, name, edits });
        }
        charges
    }

    /// Keeps what a person will want to see, in lists of at most this length. The tests that show
    /// the change stay whole, since reports count them.
    pub fn abridge(&mut self, most: usize) {
        let charged: Vec<_> =
            self.charges().into_iter().flat_map(|charge| charge.edits).cloned().collect();
        self.edits.retain(|edit| edit.before.is_some() || edit.is_test() || charged.contains(edit));
        self.edits.sort_by_key(|edit| (!charged.contains(edit), edit.is_new_test()));
        self.edits.truncate(most);
        let Self { overruled, lost, went, came, .. } = self;
        [overruled, lost, went, came].into_iter().for_each(|names| names.truncate(most));
    }

    /// Whether the work has edited, removed or overruled this old test.
    pub fn has_touched(&self, test: &str) -> bool {
        let mut names = [&self.overruled, &self.lost, &self.went].into_iter().flatten();
        names.any(|name| name == test)
            || self.edits.iter().any(|edit| edit.is_to_old_test() && edit.is_of(&TestId::of(test)))
    }

    pub fn could_not_try_old_tests(&self) -> bool {
        self.fault.is_some() && !self.has_tried_old_tests
    }

    pub fn old_tests(&self) -> OldTests {
        match (self.overruled.is_empty(), self.lost.is_empty()) {
            (false, _) => OldTests::Overruled,
            (true, false) => OldTests::Lost,
            (true, true) if self.could_not_try_old_tests() => OldTests::NotTried,
            (true, true) => OldTests::Hold,
        }
    }

    /// The edits that may have brought it about that an old test is overruled or lost: its own,
    /// or else those to what it relies on, or else any.
    fn blame(&self, test: &str) -> Vec<&Edit> {
        let test = TestId::of(test);
        let conditions: [&dyn Fn(&Edit) -> bool; 4] = [
            &|edit| edit.is_of(&test),
            &|edit| test.is_in(&edit.path),
            &|edit| !edit.is_test(),
            &|_| true,
        ];
        for holds in conditions {
            let suspects = self.edits.iter().filter(|edit| !edit.is_new_test() && holds(edit));
            let suspects: Vec<_> = suspects.collect();
            if !suspects.is_empty() {
                return suspects;
            }
        }
        Vec::new()
    }
}
