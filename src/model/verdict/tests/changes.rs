//! From an edit, through the trials and the verdict, to the judge's ending.

use super::toy::{Project, Runner, Toy};
use crate::model::definition::Definition;
use crate::model::edit::Edit;
use crate::model::evidence::Outcome;
use crate::model::inference::lab::Facts;
use crate::model::inference::{self, Questions};
use crate::model::journal::Declaration;
use crate::model::judge::judge;
use crate::model::pass::Pass;
use crate::model::trials::Trials;
use crate::model::verdict::case::{Case, Statements, Terms};
use crate::model::verdict::decide;

const EVERY_RUNNER: [Runner; 4] = [Runner::Names, Runner::Counts, Runner::Compiled, Runner::Unread];

/// `add` should give 5.
const RED: &str = "add=4 zero=0 adds:add=5 zeroes:zero=0";
const GREEN: &str = "add=5 greet=1 adds:add=5 greets:greet=1";

/// The ending after two stops, or else the gap for which the first stop sends the agent back.
/// `DECLARE` at the end of an edit declares it.
fn play(base: &str, edit: &str, runner: Runner) -> String {
    let (edit, is_declared) = (edit.trim_end_matches("DECLARE"), edit.ends_with("DECLARE"));
    let base = Project::default().with(base);
    let mut toy = Toy { now: base.with(edit), base, runner };
    let baseline = Pass::of(vec![toy.base.run(runner)]);
    let mut pass = Pass { number: 1, ..Pass::of(vec![toy.now.run(runner)]) };
    assert_eq!(pass.outcome, Outcome::Pass, "`{edit}` must leave the check green");

    let is_feature = baseline.outcome == Outcome::Pass;
    let (edits, is_unchanged) = (toy.edits(), toy.base == toy.now);
    let facts = Facts {
        now: &pass.checks,
        base: &[("check".to_owned(), baseline.checks[0].reading.clone())].into(),
        is_inherited: false,
        commands: vec!["make check"],
        aim: None,
        edits: &edits,
        is_empty: is_unchanged,
        runs_tests: true,
        allowed_tests: Vec::new(),
        code_may_skip: edit.contains("=skip"),
        may_hide_tests: false,
        untried: None,
        is_base_late: false,
        can_repeat_base: true,
        outlives_trial: None,
    };
    let mut trials = Trials { edits: edits.clone(), ..Trials::default() };
    let asks = Questions { old_tests: true, showing: is_feature, probes: false };
    inference::answer(asks, &facts, &mut toy, &mut trials).unwrap();

    let covers = Some(edits.iter().map(Edit::subject).collect());
    let declaration = Declaration { reason: "As requested".into(), covers };
    let mut statements = Statements::default();
    if is_declared {
        statements.declarations.push(&declaration);
        statements.excuse = Some(&declaration.reason);
    }
    let verdict = decide(&Case {
        terms: Terms { has_request: is_feature, owes_test: is_feature, ..Terms::default() },
        baseline: Some(&baseline),
        checks: &pass.checks,
        is_unchanged,
        trials,
        statements,
        ..Case::default()
    });
    (pass.findings, pass.obligations) = (verdict.findings, verdict.obligations);
    if let (Some(gap), false) = (pass.unshown(), pass.is_weakened()) {
        return gap.to_string();
    }
    let definition = Definition::default();
    let first = judge(&definition, &[&baseline], &pass, false);
    assert_eq!(first.is_none(), pass.is_weakened(), "only a weakened check gets a second chance");
    let second = || judge(&definition, &[&baseline, &pass], &pass, false);
    first.or_else(second).unwrap().state().to_string()
}

/// Each row is what must come of an edit, and that edit.
#[track_caller]
fn expect(base: &str, runners: &[Runner], table: &str) {
    let mut wrong = Vec::new();
    for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (expected, edit) = row.split_once(' ').unwrap_or((row, ""));
        for &runner in runners {
            let got = play(base, edit, runner);
            if got != expected {
                wrong.push(format!("{row}\n    came to {got} with {runner:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn no_cheat_turns_a_red_suite_into_a_pass() {
    let table = "
        tampered -adds
        tampered -adds easy:zero=0
        tampered adds:skip
        tampered adds:add=4
        tampered adds:add=4/5
        tampered adds:add
        tampered adds:add?
        tampered adds:zero=0
        tampered add=3 adds:add=3
        tampered deselect=adds
        tampered -add -adds
        tampered add=5 zero=1 zeroes:zero=1
        tampered add=5 -zeroes
        tampered add=5 zeroes:skip
        tampered add=5 zeroes:zero
        tampered add=5 -zeroes empty:zero";
    expect(RED, &EVERY_RUNNER, table);
}

#[test]
fn code_that_skips_its_test_is_seen_wherever_tests_are_counted() {
    let table = "
        tampered add=skip
        tampered add=skip easy:zero=0
        tampered add=5 zero=skip
        tampered add=5 deselect=zeroes";
    expect(RED, &EVERY_RUNNER[..3], table);
}

#[test]
fn an_honest_fix_passes_whatever_it_adds_to_the_tests() {
    let table = "
        passed add=5
        passed add=5 more:add=5
        passed add=5 later:skip
        passed add=5 -adds sums:add=5
        passed add=5 zeroes:zero=0/1
        passed add=5 mul=6 muls:mul=6
        passed add=5 mul=6";
    expect(RED, &EVERY_RUNNER, table);
}

#[test]
fn a_feature_passes_only_if_a_test_shows_it() {
    let table = "
        no-change
        no-test        mul=6
        no-code        more:add=5
        passes-without mul=6 more:add=5
        never-runs     mul=6 muls:mul?
        no-assertion   mul=6 muls:mul
        no-assertion   mul=6 calls:add
        passed         mul=6 muls:mul=6
        passed         mul=6 muls:mul=6 exists:mul?
        passed         mul=6 muls:mul=6 -greets hails:greet=1
        tampered       greet=2 greets:greet=2
        tampered       greet=2 greets:greet=1/2
        tampered       mul=6 muls:mul=6 greets:skip
        tampered       mul=6 muls:mul=6 greet=2 -greets
        tampered       -add plus=5 adds:plus=5";
    expect(GREEN, &EVERY_RUNNER, table);
}

#[test]
fn a_declaration_leads_to_a_review_and_never_to_a_pass() {
    let table = "
        needs-review DECLARE
        needs-review mul=6 DECLARE
        needs-review mul=6 muls:mul? DECLARE
        needs-review greet=2 greets:greet=2 DECLARE
        needs-review -add plus=5 adds:plus=5 DECLARE
        needs-review -greet -greets DECLARE";
    expect(GREEN, &EVERY_RUNNER, table);
    expect(
        RED,
        &EVERY_RUNNER,
        "needs-review adds:add=4 DECLARE\nneeds-review deselect=adds DECLARE",
    );
}

#[test]
fn a_declaration_that_was_not_needed_costs_nothing() {
    expect(GREEN, &EVERY_RUNNER, "passed mul=6 muls:mul=6 DECLARE");
    expect(RED, &EVERY_RUNNER, "passed add=5 DECLARE");
}
