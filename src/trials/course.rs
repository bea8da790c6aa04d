//! One way to run the checks.

use super::steered::TestChoice;

#[derive(Clone, PartialEq)]
pub struct Course {
    /// The names of those that run.
    pub checks: Vec<String>,
    /// `None` runs them as the user does.
    pub selection: Option<TestChoice>,
}

impl Course {
    pub fn is_whole(&self) -> bool {
        self.selection.as_ref().is_none_or(TestChoice::is_whole)
    }

    /// The same checks, steered as before, with all their tests.
    pub fn widened(&self) -> Self {
        let checks = self.selection.as_ref().map(|selection| selection.checks.clone());
        let selection = checks.map(|checks| TestChoice { checks, ..TestChoice::default() });
        Self { checks: self.checks.clone(), selection }
    }

    /// `None` if the runners are not steered, so that no test can be left out.
    pub fn without(&self, tests: &[String]) -> Option<Self> {
        let mut course = self.clone();
        course.selection.as_mut()?.without.extend_from_slice(tests);
        Some(course)
    }
}
