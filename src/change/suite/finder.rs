//! Finding the test code in a changed file, even where its name misleads: tests in `acceptance.py`,
//! and product code in `ab_test.py`.
//!
//! A file is judged by what it held in the base, so no edit can alter its role.

use crate::change::base::Base;
use crate::change::file::{Change, NEW, OLD};
use crate::change::harness::tools::Tool;
use crate::change::roles::{self, FileRole};
use crate::change::scope::Scope;
use crate::change::words::{extension, file_name, folder, has_part, matches, stem};
use crate::syntax::source::{Examples, Kind, Language, Outline, OutlineItem, language};

/// Names that a runner collects, and that may as well say what the product does.
const AMBIGUOUS: &str = "*_test *_tests *-test *_spec test";

const FRAMEWORKS: &str = "pytest unittest *TestCase jest vitest expect RSpec Minitest testing";

/// Corrects the role that the file's path gave it, and outlines it if it holds test code.
pub fn read(scope: &Scope, base: &Base, change: &mut Change) {
    let path = change.path.as_str();
    let Some(language) = language(path) else { return };
    if change.is_opaque() {
        return;
    }
    if change.role == FileRole::Test && scope.guesses() && is_in_a_package(scope, base, path) {
        change.role = FileRole::Source;
    }
    if change.role == FileRole::Source
        && language.has_macros
        && scope.guesses()
        && is_among_tests(base, change)
    {
        change.role = FileRole::Test;
    }
    let examples = examples_that_run(scope, language);
    let code_of = |text| {
        examples.iter().flat_map(move |examples| (examples.find)(text)).map(|(_, code)| code)
    };
    let may_hold_changed_tests = || {
        let [old, new] = change.texts().map(|text| language.tail_with_tests(text));
        old != new
            || (!old.is_empty() && (language.has_macros || !language.evidence.is_empty()))
            || scope.selects(path)
            || scope.has_reported(path)
            || !code_of(change.old_text()).eq(code_of(change.new_text()))
    };
    if change.role != FileRole::Test
        && !(change.role == FileRole::Source && may_hold_changed_tests())
    {
        return;
    }
    let mut outlines = change.texts().map(|text| match Outline::of(language, text) {
        outline if examples.is_some() => outline.with_examples(language, text),
        outline => outline,
    });
    if language.has_macros {
        outlines.iter_mut().for_each(prefer_macros);
    }
    let first = if change.old.is_some() { OLD } else { NEW };
    if change.role == FileRole::Test
        && scope.guesses()
        && is_product(scope, base, change, &outlines[first])
    {
        change.role = FileRole::Source;
    } else if change.role == FileRole::Source && scope.guesses() && language.has_macros {
        if is_only_tests(path, &outlines[first]) {
            change.role = FileRole::Test;
        }
    } else if change.role == FileRole::Source && scope.guesses() && !language.evidence.is_empty() {
        outlines.iter_mut().for_each(|outline| mark_tests(scope, language, path, outline));
        let items = &outlines[first].items;
        let may_be_product = |item: &OutlineItem| {
            !item.is_test_code && matches!(item.kind, Kind::Function | Kind::Group)
        };
        let is_test = |item: &OutlineItem| item.is_test_code && item.kind == Kind::Test;
        if items.iter().any(is_test) && !items.iter().any(may_be_product) {
            change.role = FileRole::Test;
        }
    }
    for item in outlines.iter_mut().flat_map(|outline| &mut outline.items) {
        item.is_test_code |= change.role == FileRole::Test;
    }
    let has_tests =
        outlines.iter().flat_map(|outline| &outline.items).any(|item| item.is_test_code);
    change.outlines = (has_tests || change.role == FileRole::Test).then_some(outlines);
}

/// Whether a file holds tests that we would find, whatever it is called.
pub fn has_tests(scope: &Scope, path: &str, text: &str) -> bool {
    let Some(language) = language(path) else { return false };
    let examples = examples_that_run(scope, language);
    if scope.selects(path) || examples.is_some_and(|examples| !(examples.find)(text).is_empty()) {
        return true;
    }
    if language.tail_with_tests(text).is_empty() {
        return false;
    }
    let mut outline = Outline::of(language, text);
    mark_tests(scope, language, path, &mut outline);
    outline.items.iter().any(|item| item.is_test_code)
}

fn examples_that_run<'a>(scope: &Scope, language: &'a Language) -> Option<&'a Examples> {
    let examples = language.examples.as_ref();
    examples.filter(|examples| examples.run_unasked || scope.tools.contains(&Tool::Doctest))
}

/// Whether the language itself says that this is a test, as a macro such as `TEST` does.
fn is_declared_test(item: &OutlineItem) -> bool {
    item.kind == Kind::Test && item.is_test_code
}

/// Where macros declare the tests, `main` and a function called `testInput` only serve them.
fn prefer_macros(outline: &mut Outline) {
    if outline.items.iter().any(is_declared_test) {
        for item in &mut outline.items {
            if item.kind == Kind::Test && !item.is_test_code {
                item.kind = Kind::Function;
            }
        }
    }
}

/// Whether a C++ file that holds tests holds no product code. Its other functions are the tests'
/// helpers if its path speaks of tests. Otherwise they may be what is tested, as doctest invites.
fn is_only_tests(path: &str, outline: &Outline) -> bool {
    let may_be_product = |item: &OutlineItem| item.kind == Kind::Function && !item.is_test_code;
    outline.items.iter().any(is_declared_test)
        && (speaks_of_tests(path) || !outline.items.iter().any(may_be_product))
}

fn speaks_of_tests(path: &str) -> bool {
    has_part(path, "test* *test *tests spec specs") && !has_part(path, "latest attest contest")
}

/// Whether a C++ file lies in a folder that is named for tests and held some, such as
/// `src/test_lib_json`. Its assertion macros and its `main` are test code too.
fn is_among_tests(base: &Base, change: &Change) -> bool {
    let home = folder(&change.path);
    let holds_tests = |(path, text): &(&str, String)| {
        language(path).is_some_and(|language| {
            !language.tail_with_tests(text).is_empty()
                && Outline::of(language, text).items.iter().any(is_declared_test)
        })
    };
    let is_neighbour = |path: &str| {
        folder(path) == home && language(path).is_some_and(|language| language.has_macros)
    };
    speaks_of_tests(file_name(home)) && base.texts(is_neighbour).iter().any(holds_tests)
}

/// Marks the tests that run, with all that stands in the same outermost item.
fn mark_tests(scope: &Scope, language: &Language, path: &str, outline: &mut Outline) {
    // Product code may be called `test_connection` too, so the name alone is not enough.
    let is_run = |item: &&OutlineItem| {
        let mut words = outline.around(item).chain([*item]).flat_map(|item| item.shape.words());
        let is_evident = !matches("lib/*.rb app/*.rb", path)
            && words.any(|word| matches(language.evidence, word));
        let is_reported =
            matches!(item.kind, Kind::Test | Kind::Function) && scope.reported(path, &item.name);
        is_reported || (item.kind == Kind::Test && (is_evident || scope.selects(path)))
    };
    let outermost = |item| outline.around(item).last().unwrap_or(item).span.clone();
    let mut spans: Vec<_> = outline.items.iter().filter(is_run).map(outermost).collect();
    spans.dedup();
    for item in &mut outline.items {
        let next = spans.partition_point(|span| span.end <= item.span.start);
        item.is_test_code |= spans.get(next).is_some_and(|span| span.contains(&item.span.start));
        if item.kind == Kind::Function && scope.reported(path, &item.name) {
            item.kind = Kind::Test;
        }
    }
}

/// Whether the file lies in a part of a Python package that is called `test` and holds none, as
/// `django/test` does.
fn is_in_a_package(scope: &Scope, base: &Base, path: &str) -> bool {
    let Some((package, _)) = path.split_once("/test/") else { return false };
    base.has(&format!("{package}/__init__.py"))
        && base.has(&format!("{package}/test/__init__.py"))
        && !(roles::is_in_tests(&format!("{package}/")) || scope.targets(path))
        && !(roles::holds_tests(path) || roles::is_setup(path))
        && !base.paths_in(&format!("{package}/test")).any(roles::holds_tests)
}

/// Whether only its name speaks for tests, and other code imports it.
fn is_product(scope: &Scope, base: &Base, change: &Change, outline: &Outline) -> bool {
    let path = change.path.as_str();
    let has_word = |words| {
        outline.items.iter().flat_map(|item| item.shape.words()).any(|word| matches(words, word))
    };
    let is_cpp = |path: &str| language(path).is_some_and(|language| language.has_macros);
    let verbs = if is_cpp(path) { "include" } else { "import from require require_relative mod" };
    let imports = |line: &str| {
        has_part(line, verbs)
            && line
                .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
                .any(|word| word == stem(path))
    };
    let may_import = |other: &str| {
        let is_same_language = if is_cpp(path) {
            is_cpp(other) && scope.role(other) == FileRole::Source
        } else {
            extension(other) == extension(path)
        };
        other != path && is_same_language && (stem(path) != "test" || folder(other) == folder(path))
    };
    let is_imported = || base.texts(may_import).iter().any(|(_, text)| text.lines().any(imports));
    (matches(AMBIGUOUS, stem(path)) || is_cpp(path) && stem(path).ends_with("Test"))
        && extension(path) != "go"
        && !(roles::is_in_tests(path) || roles::is_in_data(path) || scope.targets(path))
        && !outline.items.iter().any(|item| item.kind == Kind::Test)
        && !has_word(FRAMEWORKS)
        // Looking for an import reads many files, so it comes last.
        && if change.old.is_some() { is_imported() } else { !has_word("*assert*") }
}
