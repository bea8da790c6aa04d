//! Finished tasks, once the user or a later task has changed what they stand on.

use crate::plan_branch::{PLAN, add_row};
use crate::support::fleet::Fleet;

const A: &str = "A | echo 1 > a | `test -f a`";
const B: &str = "B | touch b | `test -f b`";

#[test]
fn commits_that_the_user_has_left_behind_leave_the_branch() {
    for (before, after) in
        [("true", "git reset -q --hard HEAD~1"), ("git checkout -qb spike", "git checkout -q main")]
    {
        let fleet = Fleet::of(&[A]);
        fleet.within("app", &format!("{before}; touch key.pem; git add .; git commit -qm key"));
        fleet.work().ok();
        let by_hand = "git checkout -q loophook/plan; touch mine; git add .; git commit -qm mine";
        fleet.within("app", &format!("{by_hand}; git checkout -q -; {after}"));
        add_row(&fleet, B);
        fleet.work().ok();
        assert_eq!(fleet.changed("app"), "a\nb\nmine");
        assert_eq!(fleet.merged("app"), ["A", "mine", "B"]);
        assert_eq!(fleet.launches(), ["app:A", "app:B"]);
    }
}

#[test]
fn an_amended_commit_conflicts_with_no_branch_that_holds_no_work() {
    let fleet = Fleet::of(&[A]);
    fleet.work().ok();
    fleet.within("app", "git merge -q loophook/plan; echo 1 > c; git add c; git commit -qm c");
    fleet.work().ok();
    fleet.within("app", "echo 2 > c; git commit -qa --amend -m c");
    add_row(&fleet, B);
    fleet.work().ok();
    assert_eq!(fleet.merged("app"), ["B"]);
}

#[test]
fn a_task_that_was_built_on_a_discarded_commit_is_done_again() {
    let fleet = Fleet::of(&["A | echo 1 >> a | `grep 1 a`"]);
    fleet.within("app", "echo key > a; git add a; git commit -qm key");
    fleet.work().ok();
    fleet.within("app", "git reset -q --hard HEAD~1");
    fleet.work().ok();
    assert_eq!(fleet.on_branch("app", "a"), "1");
}

#[test]
fn work_that_is_nowhere_needs_a_review_and_squashed_work_does_not() {
    let squash = "git merge -q --squash loophook/plan; git commit -qm all";
    for (morning, standings) in [
        ("true", ["app:A needs-review", "app:B needs-review"]),
        (squash, ["app:A proven", "app:B reviewed"]),
    ] {
        let fleet = Fleet::of(&[A, "B | touch b | there is a b"]);
        fleet.reply("checker-app", "VERDICT: APPROVE");
        fleet.work().ok();
        fleet.within("app", &format!("{morning}; git branch -D loophook/plan"));
        for _ in 0..2 {
            fleet.work();
            assert_eq!(fleet.standings(), standings);
            assert_eq!(fleet.tasks()["app:A"]["needs_person"], morning == "true");
        }
    }
}

/// A adds `two` and its test, and B does `later`.
fn with_two(acceptance: &str, later: &str) -> Fleet {
    let mut fleet = Fleet::new();
    fleet.use_tools();
    fleet.write("app/calc.py", "def one(): return 1\n");
    fleet.write("app/test_calc.py", "import calc\ndef test_one(): assert calc.one() == 1\n");
    let two = "echo 'def two(): return 2' >> calc.py; \
        echo 'def test_two(): assert calc.two() == 2' >> test_calc.py";
    let rows = [format!("A | {two} | {acceptance}"), format!("B | touch b; {later} | `test -f b`")];
    fleet.repo("app", &rows);
    fleet.ingest().ok();
    fleet.configure(&["--test-command", "pytest -q"]);
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet
}

#[test]
#[ignore = "needs pytest"]
fn a_task_is_undone_when_its_test_goes_but_not_when_that_is_renamed() {
    for (later, standing) in [
        ("sed -i /two/d *.py; echo 'def test_b(): assert 1' >> test_calc.py", "needs-review"),
        ("sed -i s/test_two/test_second/ test_calc.py", "proven"),
    ] {
        let fleet = with_two("`pytest -q`", later);
        fleet.work().ok();
        assert_eq!(fleet.standings(), [&*format!("app:A {standing}"), "app:B proven"]);
        fleet.within("app", "git branch -D loophook/plan");
        fleet.work();
        assert_eq!(fleet.standings(), ["app:A needs-review", "app:B needs-review"]);
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_task_with_no_command_is_held_to_the_tests_that_showed_it() {
    let fleet = with_two("", "sed -i /two/d calc.py");
    fleet.work().exits(1).says("It undoes A");
    assert_eq!(fleet.standings(), ["app:A proven", "app:B blocked"]);
}

#[test]
fn a_reworded_task_is_still_rejected_from_the_branch() {
    let fleet = Fleet::of(&[A, B]);
    fleet.work().ok();
    fleet.write(PLAN, fleet.read(PLAN).replace("test -f", "test -e"));
    fleet.within("app", "git commit -qam reword");
    fleet.ingest().ok();
    fleet.loophook(&["plan", "reject", "A", "No"]).ok().says("is off loophook/plan");
    assert_eq!(fleet.changed("app"), "b");
}

#[test]
fn squashed_work_is_not_said_to_be_off() {
    let fleet = Fleet::of(&[A]);
    fleet.work().ok();
    fleet.within("app", "git merge -q --squash loophook/plan; git commit -qm all");
    fleet.loophook(&["plan", "reject", "A", "No"]).ok().says("stays in your checkout");
}
