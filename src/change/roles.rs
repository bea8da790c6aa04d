//! What a file is to the check, guessed from its path. A file that fits no other role counts as
//! part of the product, so that no change is overlooked.

use super::harness::config;
use super::words::{extension, file_name, folder, listed, matches, stem};
use crate::syntax::source::language;

pub const TEST_FOLDERS: &str =
    "test tests Tests UnitTests __tests__ __mocks__ e2e unittests *_tests *-tests";

/// Folders of expected results, wherever they lie.
const DATA_FOLDERS: &str = "testdata test_data test-data __snapshots__ __fixtures__";

const SNAPSHOTS: &str = "snap ambr golden";

/// What describes the tests or says what they need, and so may change with the code.
const NOTES_AND_MANIFESTS: &str = "README README.md README.rst README.txt requirements*.txt *.lock \
    *-lock.* go.mod go.sum BUILD BUILD.bazel Dockerfile .gitkeep .keep .gitattributes";

/// Languages that we have no grammar for. Their tests are compared line by line.
pub const OTHER_CODE: &str = "sh bash bats cs kt scala swift php pl t lua ex exs dart \
    zig hs ml clj r R groovy vue svelte";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// A script that the check runs, or a configuration file that it names.
    Script,
    /// A file of recipes, a manifest, or a tool's configuration.
    Config,
    /// A `.gitignore` or the like.
    IgnoreRules,
    Test,
    Fixture,
    Source,
    /// Documents, data and the rest of the product.
    Other,
}

pub fn guess(path: &str) -> FileRole {
    let is_data = is_in_data(path);
    if language(path).is_none() && (is_data || is_snapshot(path)) {
        FileRole::Fixture
    } else if !is_data && config::is_config(path) {
        FileRole::Config
    } else if config::holds_ignore_rules(path) {
        FileRole::IgnoreRules
    } else if is_code(path) {
        let is_test = is_data || is_in_tests(path) || holds_tests(path) || is_setup(path);
        if is_test { FileRole::Test } else { FileRole::Source }
    } else if is_expected_result(path) || (is_in_tests(path) && !is_note_or_manifest(path)) {
        FileRole::Fixture
    } else {
        FileRole::Other
    }
}

/// Whether the file is a fixture or a snapshot of some test, as far as its path tells.
pub fn is_test_data(path: &str) -> bool {
    guess(path) == FileRole::Fixture
}

/// Whether the file is code that tests, as far as its path tells.
pub fn is_test_file(path: &str) -> bool {
    guess(path) == FileRole::Test && !is_in_data(path)
}

fn is_expected_result(path: &str) -> bool {
    matches("expected.* expected_* expected-* *.expected", file_name(path))
}

pub fn is_note_or_manifest(path: &str) -> bool {
    let is_among_results = folder(path).split('/').any(|name| listed("expected golden", name));
    matches(NOTES_AND_MANIFESTS, file_name(path)) && !is_among_results
}

pub fn is_code(path: &str) -> bool {
    language(path).is_some() || listed(OTHER_CODE, extension(path))
}

/// Whether a runner loads this file for every test.
pub fn is_setup(path: &str) -> bool {
    language(path).is_some_and(|language| matches(language.setup_files, stem(path)))
}

pub fn is_snapshot(path: &str) -> bool {
    listed(SNAPSHOTS, extension(path))
}

/// Whether a runner takes this file for tests by its name.
pub fn holds_tests(path: &str) -> bool {
    let names = language(path).map_or("test_* *_test *Test *Tests", |language| language.test_files);
    let is_product = path.contains("src/main/")
        || (matches("lib/*.rb app/*.rb", path) && !path.ends_with("_spec.rb"));
    path.ends_with(".bats") || (matches(names, stem(path)) && !is_product)
}

pub fn is_in_tests(path: &str) -> bool {
    // In other languages a `spec` folder may hold a specification.
    let is_spec = listed("rb js ts", extension(path)) || path.contains("spec/fixtures/");
    let is_tests = |name| matches(TEST_FOLDERS, name) || (is_spec && listed("spec specs", name));
    // A product may have a part of that name, as `lib/rack/test` shows.
    let is_product = matches("lib/*/test/*.rb */lib/*/test/*.rb *src/main/* include/*", path)
        && !matches("*_test *_spec", stem(path));
    (!is_product && folder(path).split('/').any(is_tests)) || matches("fixtures/* t/*", path)
}

/// Whether the file is input for tests, even if it looks like code or configuration.
pub fn is_in_data(path: &str) -> bool {
    folder(path).split('/').any(|name| {
        listed(DATA_FOLDERS, name) || (listed("fixtures fixture data", name) && is_in_tests(path))
    })
}
