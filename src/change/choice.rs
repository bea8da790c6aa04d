//! Which tests a trial may keep to, and when the change can reach others as well.

use std::collections::{BTreeMap, HashSet};

use super::diff::Diff;
use super::file::{Change, NEW, OLD};
use super::roles::{self, FileRole};
use super::suite::pairing::TestCode;
use super::words::{extension, file_name, folder, listed, matches, stem};
use crate::model::mix::Mix;
use crate::model::test_id::TestId;
use crate::syntax::source::{Kind, language};
use crate::syntax::text::has_word;

/// The files that say which packages are installed, where a copy shares those with the project.
const PACKAGE_LISTS: &str = "package.json package-lock.json pnpm-lock.yaml yarn.lock bun.lock \
    pyproject.toml setup.py setup.cfg requirements*.txt constraints*.txt poetry.lock uv.lock \
    Pipfile Pipfile.lock";

const MIGRATION_FOLDERS: &str = "migrations migration migrate alembic";

/// A changed file that holds tests, or did.
#[derive(Clone, Debug, PartialEq)]
pub struct TestFile {
    pub path: String,
    /// As its old and its new source name them.
    pub tests: Vec<String>,
}

impl Diff<'_> {
    /// The files whose test code has changed, and that hold tests.
    pub fn test_files(&self) -> Vec<TestFile> {
        let edited: HashSet<_> = self.edits().iter().map(|edit| edit.path.as_str()).collect();
        let mut files = Vec::new();
        for change in &self.changes {
            let items = TestCode::all(change, OLD).chain(TestCode::all(change, NEW));
            let mut tests: Vec<_> =
                items.filter(TestCode::is_test).map(|test| test.item.name.clone()).collect();
            tests.sort();
            tests.dedup();
            let is_changed = change.role == FileRole::Test || edited.contains(change.path.as_str());
            if is_changed && !tests.is_empty() && !roles::is_setup(&change.path) {
                files.push(TestFile { path: change.path.clone(), tests });
            }
        }
        files
    }

    /// Whether a test outside those files may do otherwise because of what was done to the test
    /// code. In doubt it may. `is_isolated` says that each test file has a process of its own.
    pub fn reaches_other_tests(&self, files: &[TestFile], is_isolated: bool) -> bool {
        let paths: HashSet<_> = files.iter().map(|file| file.path.as_str()).collect();
        let is_chosen = |change: &&Change| paths.contains(change.path.as_str());
        let is_shared = |change: &Change| match change.role {
            FileRole::Test => !is_chosen(&change),
            FileRole::Fixture => !is_snapshot_of(change, files),
            _ => !is_chosen(&change) && self.edits().iter().any(|edit| edit.path == change.path),
        };
        if self.touches_harness()
            || self.has_allowed_changes()
            || self.changes.iter().any(is_shared)
        {
            return true;
        }
        let mut chosen = self.changes.iter().filter(is_chosen);
        if chosen.any(|change| self.changes_what_others_use(change)) {
            return true;
        }
        let may_share = || {
            let settings = self.base.texts(|path| file_name(path).starts_with("vite"));
            settings.iter().any(|(_, text)| text.contains("isolate"))
        };
        if is_isolated && !may_share() {
            return false;
        }
        self.may_change_shared_state()
    }

    /// Whether an old helper or test has changed that other files may call or inherit.
    fn changes_what_others_use(&self, change: &Change) -> bool {
        let kept: HashSet<_> =
            TestCode::all(change, NEW).map(|new| new.item.shape.fingerprint).collect();
        let gone: Vec<_> = TestCode::all(change, OLD)
            .filter(|old| {
                old.item.kind != Kind::Import && !kept.contains(&old.item.shape.fingerprint)
            })
            .collect();
        if gone.is_empty() {
            return false;
        }
        // In these languages the files of a suite see each other's helpers without an import.
        if listed("go rb rs", extension(&change.path)) {
            return gone.iter().any(|old| !old.is_test() && old.item.kind != Kind::Group);
        }
        let is_other_test = |path: &str| {
            path != change.path
                && language(path).is_some()
                && self.scope.role(path) == FileRole::Test
        };
        self.base.texts(is_other_test).iter().any(|(_, text)| text.contains(stem(&change.path)))
    }

    /// The present tree with nothing in the files that hold these tests. `None` unless each is found.
    pub fn without_files_of(&self, tests: &[String]) -> Option<Mix> {
        Some(self.files_of(tests)?.iter().flat_map(|file| self.with_emptied(&file.path)).collect())
    }

    /// The base's files that hold these tests, which go by a runner's names. `None` unless each is
    /// found.
    pub fn files_of(&self, tests: &[String]) -> Option<Vec<TestFile>> {
        let files = self.base.texts(|path| self.scope.role(path) == FileRole::Test);
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for test in tests.iter().map(|test| TestId::of(test)) {
            let mut holders: Vec<_> = files.iter().filter(|(path, _)| test.is_in(path)).collect();
            if holders.is_empty() {
                holders.extend(files.iter().filter(|(_, text)| has_word(text, test.name)));
            }
            // Were several files emptied for one name, the tests of the others would stay unseen.
            let [(path, _)] = holders[..] else { return None };
            found.entry((*path).to_owned()).or_default().push(test.name.to_owned());
        }
        let found: Vec<_> =
            found.into_iter().map(|(path, tests)| TestFile { path, tests }).collect();
        (!found.is_empty()).then_some(found)
    }

    /// A changed file whose effect no mix takes back: a migration, which may have been applied to
    /// a database, or a list of packages in which one has another version.
    pub fn outlives_trial(&self) -> Option<&str> {
        let outlives = |change: &&Change| {
            let is_migration = change.role != FileRole::Test
                && folder(&change.path).split('/').any(|name| listed(MIGRATION_FOLDERS, name));
            is_migration || (matches(PACKAGE_LISTS, file_name(&change.path)) && is_upgrade(change))
        };
        self.changes.iter().find(outlives).map(|change| change.path.as_str())
    }
}

/// Whether a line with a version has gone, other than that with the project's own.
fn is_upgrade(change: &Change) -> bool {
    let bare = |line: &'_ str| line.trim().trim_end_matches(',').to_owned();
    let kept: HashSet<_> = change.new_text().lines().map(bare).collect();
    let is_own_version = |line: &str| {
        matches("package.json pyproject.toml setup.*", file_name(&change.path))
            && line.trim_start_matches('"').starts_with("version")
    };
    let mut gone = change.old_text().lines().map(bare).filter(|line| !kept.contains(line));
    gone.any(|line| line.contains(|letter: char| letter.is_ascii_digit()) && !is_own_version(&line))
}

/// A new snapshot is read only by the test that made it, and Jest names one after its test file.
fn is_snapshot_of(change: &Change, files: &[TestFile]) -> bool {
    let is_named_after = |file: &TestFile| stem(&change.path) == file_name(&file.path);
    roles::is_snapshot(&change.path) && (change.old.is_none() || files.iter().any(is_named_after))
}
