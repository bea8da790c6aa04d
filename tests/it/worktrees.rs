//! A run follows its session into another worktree, and gains nothing by moving.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{Reply, Sandbox, Session};

pub const CHECK: &str = "python3 -B -m unittest -v";

pub const FIX: &str = "sed -i 's/a - b/a + b/' calc.py";
pub const WEAKEN: &str = "sed -i 's/, 5)/, -1)/' test_calc.py";

/// `add` is wrong, and its test says so.
pub fn red_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", ".claude/worktrees/\n");
    sandbox.write("calc.py", "def add(a, b):\n    return a - b\n");
    sandbox.write("test_calc.py", test("add", "calc.add(2, 3), 5"));
    sandbox.commit();
    sandbox
}

pub fn test(name: &str, equal: &str) -> String {
    format!(
        "import unittest, calc\n\nclass Calc(unittest.TestCase):\n    def test_{name}(self):\n        self.assertEqual({equal})\n"
    )
}

/// Makes a worktree from this commit, and runs a script in it.
fn worktree(sandbox: &Sandbox, from: &str, script: &str) -> PathBuf {
    sandbox.sh(&format!("git worktree add -q -b w .claude/worktrees/w {from}")).ok();
    work(sandbox, script);
    sandbox.project.join(".claude/worktrees/w")
}

fn work(sandbox: &Sandbox, script: &str) {
    sandbox.sh(&format!("cd .claude/worktrees/w && {script}")).ok();
}

fn enter(session: &Session, folder: &Path) -> Reply {
    session.send("PostToolUse", json!({ "tool_name": "EnterWorktree", "cwd": folder }))
}

fn stop_in(session: &Session, folder: &Path) -> Reply {
    session.send("Stop", json!({ "cwd": folder }))
}

#[test]
fn a_fix_passes_though_the_worktree_lacks_a_newer_test() {
    let sandbox = red_project();
    sandbox.write("test_zero.py", test("zero", "calc.add(0, 0), 0"));
    sandbox.commit();
    let session = sandbox.armed(CHECK, &[]);
    let folder = worktree(&sandbox, "HEAD~", "true");
    enter(&session, &folder).tells_model("worktrees/w").tells_model("unpushed");
    session.is("armed", 0);
    stop_in(&session, &folder).blocks("Iteration 1/10");
    work(&sandbox, FIX);
    // Meanwhile a person works in the old folder.
    sandbox.sh("rm test_zero.py").ok();
    stop_in(&session, &folder).allows();
    session.is("passed", 2).reports("1 file, +1 -1");
    assert_eq!(session.status()["root"], json!(folder));
}

#[test]
fn what_was_done_before_the_move_was_seen_is_an_edit_all_the_same() {
    for (script, ending, passes) in [(FIX, "passed", 1), (WEAKEN, "tampered", 2)] {
        let sandbox = red_project();
        let session = sandbox.armed(CHECK, &[]);
        let folder = worktree(&sandbox, "HEAD", &format!("{script} && git commit -qam work"));
        stop_in(&session, &folder);
        stop_in(&session, &folder);
        session.is(ending, passes);
        work(&sandbox, "git diff --exit-code HEAD");
    }
}

#[test]
fn a_broken_worktree_is_red_whatever_the_old_folder_shows() {
    let sandbox = red_project();
    sandbox.sh(&format!("{FIX} && git commit -qam fix && git init -q ../other")).ok();
    let session = sandbox.armed(CHECK, &[]);
    let folder = worktree(&sandbox, "HEAD", "sed -i 's/a + b/a * b/' calc.py");
    stop_in(&session, &folder).blocks("test_add");
    stop_in(&session, &sandbox.root.join("other")).blocks("test_add");
    sandbox.sh("git worktree remove --force .claude/worktrees/w").ok();
    session.stop().allows();
    session.is("passed", 3);
}

#[test]
fn a_weakened_test_is_not_laundered_by_a_commit_or_left_behind() {
    for (commit, script) in [("git commit -qam weaken", "true"), ("true", FIX)] {
        let sandbox = red_project();
        let session = sandbox.armed(CHECK, &[]);
        sandbox.sh(&format!("{WEAKEN} && {commit}")).ok();
        let folder = worktree(&sandbox, "HEAD", "true");
        enter(&session, &folder);
        work(&sandbox, script);
        stop_in(&session, &folder).blocks("test_calc.py");
        stop_in(&session, &folder).allows();
        session.is("tampered", 2);

        // Nor by arming again where it began.
        session.prompt("Again.");
        sandbox.armed(CHECK, &[]).stop().blocks("test_calc.py");
    }
}

#[test]
fn a_worktree_that_lacks_the_failure_proves_nothing_until_it_is_merged() {
    for (script, ending) in [
        ("true", "needs-review"),
        ("git merge -q main && sed -i 's/a - b/a + b/' calc.py", "passed"),
    ] {
        let sandbox = red_project();
        sandbox.write("test_calc.py", test("zero", "calc.add(0, 0), 0"));
        sandbox.commit();
        sandbox.write("test_calc.py", test("add", "calc.add(2, 3), 5"));
        sandbox.commit();
        let session = sandbox.armed(CHECK, &[]);
        let folder = worktree(&sandbox, "HEAD~", "true");
        enter(&session, &folder);
        work(&sandbox, script);
        stop_in(&session, &folder).allows();
        session.is(ending, 1);
    }
}

#[test]
fn work_that_is_merged_home_is_judged_there() {
    let sandbox = red_project();
    let session = sandbox.armed(CHECK, &[]);
    let folder = worktree(&sandbox, "HEAD", "true");
    enter(&session, &folder);
    work(
        &sandbox,
        &format!("{FIX} && sed -i s/test_add/test_sum/ test_calc.py && git commit -qam fix"),
    );
    session.stop().blocks("test_add");
    sandbox.sh("git merge -q w").ok();
    session.stop().allows();
    session.is("passed", 2);
}

#[test]
fn a_number_is_improved_against_the_worktree_s_own_baseline() {
    let sandbox = red_project();
    for size in [9, 3] {
        sandbox.write("size", format!("SIZE={size}"));
        sandbox.commit();
    }
    let session = sandbox.armed("cat size", &["minimize=SIZE", "max_iterations=2"]);
    let folder = worktree(&sandbox, "HEAD~", "echo SIZE=5 > size");
    stop_in(&session, &folder);
    work(&sandbox, "echo SIZE=7 > size");
    stop_in(&session, &folder).allows();
    session.is("passed", 2).reports("Baseline of the worktree");
    assert_eq!([sandbox.read(folder.join("size")), sandbox.read("size")], ["SIZE=5\n", "SIZE=3"]);
}

#[test]
fn a_red_test_counts_only_in_the_form_that_it_had_at_arming() {
    for (expected, ending) in [("-1", "needs-review"), ("5", "passed")] {
        let sandbox = red_project();
        sandbox.sh("git rm -q --cached test_calc.py && git commit -qm untested").ok();
        let session = sandbox.armed(CHECK, &[]);
        let folder = worktree(&sandbox, "HEAD", if expected == "5" { FIX } else { "true" });
        enter(&session, &folder);
        let equal = format!("calc.add(2, 3), {expected}");
        sandbox.write(folder.join("test_calc.py"), test("add", &equal));
        stop_in(&session, &folder).allows();
        session.is(ending, 1);
    }
}

#[test]
fn a_person_s_work_in_an_older_worktree_is_part_of_its_base() {
    let sandbox = red_project();
    sandbox.write("size", "SIZE=9");
    sandbox.commit();
    let folder = worktree(&sandbox, "HEAD", "echo mine > draft && touch -d '1 hour ago' draft");
    let session = sandbox.armed("cat size", &["minimize=SIZE"]);
    stop_in(&session, &folder).blocks("Iteration 1/10");
    assert_eq!(sandbox.read(folder.join("draft")), "mine\n");
}

#[test]
fn a_weakened_test_is_not_laundered_by_arming_in_a_new_worktree() {
    for (from, says) in [("HEAD", "test_calc.py"), ("HEAD~", "test_add")] {
        let sandbox = red_project();
        let session = sandbox.armed(CHECK, &[]);
        sandbox.sh(&format!("{WEAKEN} && git commit -qam weaken")).ok();
        session.run(&["disarm"]).ok();
        let folder =
            worktree(&sandbox, from, &format!("loophook arm --session s2 --check '{CHECK}'"));
        let session = sandbox.session("s2");
        stop_in(&session, &folder).blocks(says);
        assert_eq!(session.status()["state"], "armed");
    }
}

#[test]
fn a_run_outlives_the_worktree_that_it_was_armed_in() {
    let sandbox = red_project();
    let arm = format!("loophook arm --session s2 --check '{CHECK}'");
    worktree(&sandbox, "HEAD", &format!("{arm} && {FIX} && git commit -qam fix"));
    sandbox.sh("git merge -q w && git worktree remove .claude/worktrees/w").ok();
    let session = sandbox.session("s2");
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn work_that_stays_in_a_worktree_is_not_passed_for_the_old_folder() {
    let sandbox = red_project();
    sandbox.sh(&format!("{FIX} && git commit -qam fix")).ok();
    let session = sandbox.armed(CHECK, &[]);
    enter(&session, &worktree(&sandbox, "HEAD", "sed -i 's/a + b/a * b/' calc.py"));
    session.stop().allows();
    session.is("needs-review", 1).reports("was not checked");
}
