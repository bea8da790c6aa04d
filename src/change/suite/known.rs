//! Whether any file is known to hold the check's tests. If none is, they lie among what we take for
//! code, and an edit to them would go unseen.

use super::finder;
use crate::change::base::Base;
use crate::change::diff::Diff;
use crate::change::file::Change;
use crate::change::roles::{self, FileRole};
use crate::change::words::{extension, file_name, listed};
use crate::syntax::source::language;

const DOCUMENTS: &str = "md rst adoc";

/// The words by which a `CMakeLists.txt` says itself what a program must do.
const CMAKE_EXPECTATIONS: [&str; 3] = ["_REGULAR_EXPRESSION", "WILL_FAIL", "compare_files"];

impl Diff<'_> {
    /// Whether the change may have edited tests that we cannot find.
    pub fn may_hide_tests(&self) -> bool {
        let may_hold_tests = |change: &Change| {
            matches!(change.role, FileRole::Source | FileRole::Other)
                && change.old.is_some()
                && !change.is_generated
                && !listed(DOCUMENTS, extension(&change.path))
        };
        self.scope.runs_tests && self.changes.iter().any(may_hold_tests) && !self.knows_tests()
    }

    fn knows_tests(&self) -> bool {
        let Self { base, scope, changes, .. } = self;
        let is_test = |role| matches!(role, FileRole::Test | FileRole::Fixture);
        !base.reach.runs_code
            || base.reach.has_own_tests
            || changes.iter().any(|change| is_test(change.role) || change.outlines.is_some())
            || base.paths().any(|path| is_test(scope.role(path)) || scope.has_reported(path))
            // A script such as `tests/smoke.sh` has the role of harness, since the check runs it.
            || base.reach.scripts.iter().any(|path| base.has(path) && is_test(roles::guess(path)))
            || has_tests_in_cmake(base)
            // This reads every source file, so it comes last.
            || (base.texts(|path| language(path).is_some()).iter())
                .any(|(path, text)| finder::has_tests(scope, path, text))
    }
}

fn has_tests_in_cmake(base: &Base) -> bool {
    let files = base.texts(|path| file_name(path) == "CMakeLists.txt");
    files.iter().any(|(_, text)| CMAKE_EXPECTATIONS.iter().any(|word| text.contains(word)))
}
