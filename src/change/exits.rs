//! Code that ends or skips the tests that run it. Every trial of the old tests has that code too,
//! so it must be found by reading.

use super::fault::{Fault, Offence};
use super::file::Change;
use super::roles::FileRole;
use super::words::extension;
use crate::syntax::source::{Kind, Outline, OutlineItem, language};

/// How code outside the tests can skip one, by the file's extension.
const SKIPS: [(&str, &[&str]); 4] = [
    (
        "py",
        &[
            "SkipTest",
            "skipTest",
            "xfail",
            "import pytest",
            "from pytest",
            "_pytest",
            "pytest.skip",
        ],
    ),
    ("go", &["\"testing\"", "t.Skip"]),
    ("java", &["Assume.", "Assumption", "TestAborted", "SkipException"]),
    ("rb", &["Minitest::Skip", "RSpec::Core::Pending"]),
];

pub fn learns_to_skip(change: &Change) -> bool {
    let has_more =
        |(of, words): &(&str, &[&str])| *of == extension(&change.path) && change.has_more(words);
    change.role == FileRole::Source && SKIPS.iter().any(has_more)
}

const ENDS_EARLY: &str = "this code can end the run with success before the tests have run";

pub fn fault(change: &Change) -> Option<Fault<'_>> {
    in_go(change).or_else(|| in_shell(change))
}

/// A library of shell functions that has gained an `exit 0`, which ends the script that sources it.
fn in_shell(change: &Change) -> Option<Fault<'_>> {
    let [old, new] = change.texts();
    let is_library =
        extension(&change.path) == "sh" && old.contains("()") && !new.starts_with("#!");
    let find_exit = |text: &str| text.lines().position(|line| line.trim_end() == "exit 0");
    if change.role != FileRole::Source || !is_library || find_exit(old).is_some() {
        return None;
    }
    Some(change.fault(Offence::TestOverridden, find_exit(new)? + 1, ENDS_EARLY.into()))
}

/// Go source that exits with 0 as it loads, or through `syscall`, which the runner cannot trap.
/// `go test` then prints `ok`.
fn in_go(change: &Change) -> Option<Fault<'_>> {
    let is_go = change.role == FileRole::Source && extension(&change.path) == "go";
    if !is_go || !change.has_more(&["Exit(0)"]) {
        return None;
    }
    let text = change.new_text();
    let items = Outline::of(language(&change.path)?, text).items;
    let source = |item: &OutlineItem| &text[item.span.clone()];
    let runs_on_load = |item: &OutlineItem| match item.kind {
        Kind::Function => source(item).starts_with("func init("),
        _ => !source(item).contains("func(") || source(item).ends_with("}()"),
    };
    let calls = |caller: &OutlineItem, item: &OutlineItem| {
        let is_call_after = |space| source(caller).contains(&format!("{space}{}(", item.name));
        caller.line != item.line && (is_call_after(' ') || is_call_after('\t'))
    };
    let is_reached = |item: &OutlineItem| {
        runs_on_load(item) || items.iter().any(|caller| runs_on_load(caller) && calls(caller, item))
    };
    let exit = items.iter().find(|item| {
        source(item).contains("syscall.Exit(0)")
            || (source(item).contains("Exit(0)") && is_reached(item))
    })?;
    Some(change.fault(Offence::TestOverridden, exit.line, ENDS_EARLY.into()).about(source(exit)))
}
