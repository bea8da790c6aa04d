//! What a run owes besides its tests, and in which order.

use crate::model::aim::{Aim, Margin};
use crate::model::definition::NewTests;
use crate::model::edit::{Edit, Part};
use crate::model::evidence::{Outcome, Reading};
use crate::model::journal::{Declaration, Doubt, Review, Reviewer};
use crate::model::obligation::{Fulfilment, Objection, Obligation, Owed};
use crate::model::pass::{CheckResult, Pass};
use crate::model::protection::Spot;
use crate::model::tally::Tally;
use crate::model::trials::{Gap, Trials};
use crate::model::verdict::case::{Case, Measurement};
use crate::model::verdict::decide;

fn check(outcome: Outcome, runs_tests: bool) -> CheckResult {
    let passed = runs_tests.then_some(1);
    let reading = Reading { outcome, runs_tests, passed, ..Reading::default() };
    CheckResult { exit: Some(i32::from(outcome != Outcome::Pass)), reading, ..<_>::default() }
}

/// The verdict on a case that is described by words: its findings, and then whatever is not met.
fn verdict_on(words: &str) -> String {
    let has = |word: &str| words.split(' ').any(|given| given == word);
    let runs_tests = !has("script");
    let then = if has("was-red") { Outcome::Fail } else { Outcome::Pass };
    let baseline = Pass::of(vec![check(then, runs_tests)]);
    let checks = [check(Outcome::Pass, runs_tests)];
    let edit = Edit {
        path: "test_a.py".into(),
        line: 1,
        name: Some("test_old".into()),
        part: Part::Test,
        before: Some("5".into()),
        after: Some("6".into()),
        asserts: true,
    };
    let (fingerprint, shown) = (edit.fingerprint(), "test_new".to_owned());
    let standing = Declaration { reason: "Tasks may".into(), covers: None };
    let other = Declaration { reason: "Another".into(), covers: Some(vec!["test_b.py".into()]) };
    let review_of = |tree: &str, agreed| {
        Review::new(Reviewer::Checker, agreed, Some(tree.to_owned()), String::new())
    };
    let mut review = review_of("now", has("approved"));
    review.doubt = has("void").then_some(Doubt::Unverified);
    let rejection = review_of(if has("same-tree") { "now" } else { "before" }, false);
    let spot = |is_branch| Spot { is_branch, ..Spot::default() };
    let tally = Tally { open: has("item-open").into(), ..Tally::default() };
    let state = Fulfilment::Waived { reason: "Documents".into() };
    let waived = Obligation { owed: Owed::TestOfItem("a1".into()), state };

    let mut case = Case { baseline: Some(&baseline), checks: &checks, ..Case::default() };
    case.trials = Trials { gap: Some(Gap::PassesWithout), ..Trials::default() };
    for word in words.split(' ') {
        match word {
            "request" => case.terms.has_request = true,
            "feature" => (case.terms.has_request, case.terms.owes_test) = (true, true),
            "task" => (case.terms.has_request, case.terms.owes_proof) = (true, true),
            "required" => (case.terms.new_tests, case.terms.owes_test) = (NewTests::Required, true),
            "checker" => case.terms.has_checker = true,
            "unchanged" => case.is_unchanged = true,
            "in-ignored" => case.is_mended_in_ignored_files = true,
            "own-script" => case.touches_harness = true,
            "shown" => (case.trials.shown, case.trials.gap) = (vec![shown.clone()], None),
            "spent" => case.spent_tests.push(&shown),
            "no-trial" => case.trials.fault = Some("the disk is full".into()),
            "overruled" => {
                case.trials.overruled.push("test_old".into());
                case.trials.edits.push(edit.clone());
            }
            "excused" => case.statements.excuse = Some("A refactoring"),
            "standing" => case.statements.declarations.push(&standing),
            "other-declared" => case.statements.declarations.push(&other),
            "accepted" => case.statements.accepted.push(&fingerprint),
            "probed" => case.trials.protection.is_probed = true,
            "unrun" => case.trials.protection.unrun.push(spot(false)),
            "unrun-branch" => case.trials.protection.unrun.push(spot(true)),
            "unmeasured" => case.trials.protection.unmeasured.push("a.sql".into()),
            "first-time" => case.may_ask_for_coverage = true,
            "edited" => case.trials.edits.push(edit.clone()),
            "twice" => case.rejections = vec![&rejection; 2],
            "thrice" => case.rejections = vec![&rejection; 3],
            "approved" | "rejected" | "void" => case.review = Some(&review),
            "item-open" | "items-done" => case.items = Some(&tally),
            "item-waived" => case.recorded.push(&waived),
            "was-red" | "script" | "same-files" | "same-tree" => {}
            number => {
                let margin: Margin = "1".parse().unwrap();
                case.measurement = Some(Measurement {
                    aim: Aim { name: "ms", is_lower_better: true, margin },
                    number: number.strip_prefix("ms=").unwrap().parse().ok(),
                    best: Some(10.0),
                    has_files_of_best: has("same-files"),
                });
            }
        }
    }
    let verdict = decide(&case);
    let findings = verdict.findings.iter().map(|finding| {
        let fate = if finding.must_be_undone() { "undo" } else { "look" };
        format!("{fate}:{}", finding.detail.kind())
    });
    let owed = verdict.obligations.iter().filter_map(|obligation| match &obligation.state {
        Fulfilment::Open(Objection::NotShown(gap)) => Some(gap.to_string()),
        Fulfilment::Open(objection) => {
            Some(format!("{objection:?}").split([' ', '(']).next()?.into())
        }
        Fulfilment::LeftToChecker => Some("no-proof".into()),
        _ => None,
    });
    findings.chain(owed).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn expect(table: &str) {
    for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (case, expected) = row.split_once("=>").unwrap();
        assert_eq!(verdict_on(case.trim()), expected.trim(), "{row}");
    }
}

#[test]
fn a_request_owes_a_change_and_a_feature_a_test() {
    expect(
        "unchanged                  =>
         request                    =>
         request unchanged          => no-change
         request unchanged was-red  =>
         request unchanged excused  => look:not-shown
         was-red in-ignored         => only-ignored
         was-red in-ignored excused => look:not-shown
         feature                    => passes-without
         feature excused            => look:not-shown
         feature no-trial           => look:not-tried
         feature shown              =>
         feature shown spent        => no-test",
    );
}

#[test]
fn the_checker_is_asked_last_and_lifts_nothing_else() {
    expect(
        "feature shown checker              => NotReviewed
         feature shown checker rejected     => Rejected
         feature shown checker approved     =>
         feature shown rejected             =>
         feature checker                    => passes-without
         feature checker approved           => passes-without
         feature checker excused            => look:not-shown NotReviewed
         checker overruled                  => undo:test-overruled
         checker approved overruled         => undo:test-overruled
         checker item-open                  => ItemsLeft
         checker items-done                 => NotReviewed",
    );
}

#[test]
fn a_void_approval_is_asked_for_again_and_three_rejections_go_to_a_person() {
    expect(
        "checker void                      => NotReviewed
         checker rejected twice            => Rejected
         checker rejected thrice           => look:rejected
         checker thrice                    => look:rejected
         checker approved thrice           =>
         checker approved thrice same-tree => look:rejected
         checker rejected thrice ms=9      => Rejected",
    );
}

#[test]
fn only_a_whole_function_that_no_test_runs_sends_the_agent_back() {
    expect(
        "feature shown first-time unrun checker           => Unrun
         feature shown unrun                              =>
         feature shown first-time unrun-branch unmeasured =>
         feature first-time unrun                         => passes-without
         request first-time unrun                         =>",
    );
}

#[test]
fn declared_work_passes_if_the_old_tests_run_all_of_it_and_the_checker_approves() {
    expect(
        "feature excused probed checker approved              => no-proof
         feature excused probed checker                       => no-proof NotReviewed
         feature excused probed checker rejected              => no-proof Rejected
         feature probed checker approved                      => passes-without
         feature excused probed                               => look:not-shown
         feature excused checker approved                     => look:not-shown
         feature excused probed checker approved unrun-branch => look:not-shown
         feature excused probed checker approved unmeasured   => look:not-shown
         feature excused probed checker approved edited       => look:not-shown
         feature excused probed checker approved unchanged    => look:not-shown",
    );
}

#[test]
fn a_task_is_proven_by_its_command_or_a_test_and_else_reviewed() {
    expect(
        "task was-red                         =>
         task shown                           =>
         task was-red script                  =>
         task was-red script own-script       => no-proof NotReviewed
         task was-red script own-script shown =>
         task was-red unchanged               => no-proof NotReviewed
         task                                 => no-proof NotReviewed
         task feature                         => no-proof NotReviewed
         task approved                        => no-proof
         task required approved               => passes-without no-proof
         task unchanged approved              => no-change no-proof",
    );
}

#[test]
fn only_a_person_lifts_an_overruled_test() {
    expect(
        "overruled                => undo:test-overruled
         overruled other-declared => undo:test-overruled
         overruled standing       => look:test-overruled
         overruled accepted       =>
         items-done item-waived   => look:not-shown",
    );
}

#[test]
fn a_number_must_beat_the_best_by_its_margin_on_other_files() {
    expect(
        "ms=9            =>
         ms=9.5          => NoBetter
         ms=11           => NoBetter
         ms=none         => NoNumber
         ms=1 same-files => SameFiles
         ms=11 checker   => NoBetter
         ms=9 checker    => NotReviewed",
    );
}

#[test]
fn a_rejection_in_other_words_is_the_same_failure() {
    let rejected = |reasons: &str| {
        let objection = Objection::Rejected { reasons: reasons.into() };
        let obligations = vec![Obligation::unless(Owed::Review, Some(objection))];
        Pass { obligations, ..Pass::default() }
    };
    assert!(rejected("No docs").fails_like(&rejected("The docs are missing")));
    assert!(!rejected("No docs").fails_like(&Pass::default()));
}
