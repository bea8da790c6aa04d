//! `loophook run --worktree`: the work goes to a branch, and the checkout is left alone.

use crate::run::{launches, run, with_agent};
use crate::support::Sandbox;

pub const BRANCH: &str = "loophook/run/adhoc";

#[track_caller]
pub fn git(sandbox: &Sandbox, line: &str) -> String {
    sandbox.sh(&format!("git {line}")).ok().stdout.trim().to_owned()
}

/// The files that a merge of the branch would change.
pub fn offered(sandbox: &Sandbox) -> String {
    git(sandbox, &format!("diff --name-only main...{BRANCH}")).replace('\n', " ")
}

/// A project with one test that passes and one that does not.
pub fn with_tests(script: &str) -> Sandbox {
    let sandbox = with_agent(script);
    sandbox.write("check", "#!/bin/sh\nexec python3 -B -m unittest -v\n");
    sandbox.write("shop.py", "def vat():\n    return 19\n\ndef fee():\n    return 0\n");
    let test = |name, value| {
        format!("    def test_{name}(self):\n        self.assertEqual(shop.{name}(), {value})\n\n")
    };
    let head = "import unittest\nimport shop\n\nclass Shop(unittest.TestCase):\n";
    sandbox.write("test_shop.py", [head, &test("vat", 19), &test("fee", 5)].concat());
    sandbox.commit();
    sandbox
}

pub const OVERRULES: &str = "sed -i 's/19/21/; s/return 0/return 5/' *.py
    loophook declare 'The rate has changed' >&2; reply";

#[test]
fn the_result_is_one_commit_and_the_checkout_is_untouched() {
    let sandbox = with_agent(
        "cp node_modules/dep/index.js fixed; echo x > server.log; git add fixed; git commit -qm mine
         echo more > later; echo spoilt > node_modules/dep/index.js; reply",
    );
    sandbox.write(".gitignore", "node_modules/\n");
    sandbox.commit();
    sandbox.write("node_modules/dep/index.js", "a dependency");
    sandbox.write("draft", "mine");
    let look = "git status --porcelain --ignored; git rev-parse HEAD; cat node_modules/*/*";
    let before = sandbox.sh(look).stdout;
    let report = run(&sandbox, &["--worktree", "--json"]).ok().says("uncommitted draft").json();
    assert_eq!(report["branch"], BRANCH);
    assert_eq!(sandbox.sh(look).stdout, before);
    assert_eq!(git(&sandbox, &format!("rev-list --count main..{BRANCH}")), "1");
    assert_eq!(offered(&sandbox), "fixed later server.log");
    assert_eq!(git(&sandbox, "worktree list").lines().count(), 1);
    sandbox.loophook(&["summary"]).ok().says(&format!("git merge {BRANCH}"));
    let id = report["id"].as_str().unwrap();
    sandbox.loophook(&["restore", "--run", id]).exits(1).says(&format!("git log {BRANCH}"));
}

#[test]
fn a_run_that_changes_nothing_makes_no_branch() {
    let sandbox = with_agent("reply");
    sandbox.write("fixed", "");
    sandbox.commit();
    assert!(run(&sandbox, &["--worktree", "--json"]).ok().json()["branch"].is_null());
    assert_eq!(git(&sandbox, "branch --list 'loophook/*'"), "");
}

#[test]
fn work_that_did_not_pass_is_kept_and_taken_up_again() {
    let sandbox = with_agent("[ -f half ] && touch fixed; echo $n >> half; reply");
    let flags = ["--worktree", "--max-iterations", "1"];
    run(&sandbox, &flags).exits(1).says(BRANCH);
    assert_eq!(offered(&sandbox), "half");
    sandbox.loophook(&["summary"]).says("loophook run --worktree").says(BRANCH);
    sandbox.write("news", "");
    sandbox.commit();
    run(&sandbox, &flags).ok();
    assert_eq!(offered(&sandbox), "fixed half");
    assert_eq!(git(&sandbox, &format!("show {BRANCH}:half {BRANCH}:news")), "1\n2");
    assert_eq!(git(&sandbox, "worktree list").lines().count(), 1);
}

#[test]
fn a_weakened_test_on_the_branch_is_not_the_next_nights_base() {
    let sandbox = with_tests("sed -i 's/(), 5/(), 0/' test_shop.py; reply");
    for _ in 0..2 {
        run(&sandbox, &["--worktree", "--max-iterations", "1"]).exits(1).says("tampered");
    }
}

#[test]
fn a_later_night_builds_on_what_passed_and_loses_nothing() {
    let sandbox = with_agent("echo $n > fixed; touch night-$n; [ $n != 2 ] || rm fixed; reply");
    let night = |goal| run(&sandbox, &["--worktree", "--max-iterations", "1", "--goal", goal]);
    night("One").ok();
    night("Two").exits(1);
    night("Three").ok().says("another request");
    assert_eq!(offered(&sandbox), "fixed night-1 night-3");
    assert_eq!(git(&sandbox, &format!("ls-tree --name-only {BRANCH}~ night-2")), "night-2");

    git(&sandbox, &format!("merge -q --squash {BRANCH} && git commit -qm squashed"));
    night("Four").ok();
    assert_eq!(git(&sandbox, &format!("log --format=%s main..{BRANCH}")), "Four");

    sandbox.write("fixed", "by hand");
    sandbox.commit();
    night("Five").ok().says("conflicts");
    assert_eq!(offered(&sandbox), "fixed night-5");
    assert_eq!(git(&sandbox, &format!("show {BRANCH}~:fixed")), "4");
}

#[test]
fn what_stands_in_the_way_is_said_before_any_launch() {
    let sandbox = with_agent("touch fixed; reply");
    git(&sandbox, &format!("switch -qc {BRANCH}"));
    run(&sandbox, &["--worktree"]).exits(1).says("is checked out");
    git(&sandbox, &format!("switch -q main && git branch -m {BRANCH} loophook"));
    run(&sandbox, &["--worktree"]).exits(1).says("your branch `loophook`");
    sandbox.sh("rm -rf .git").ok();
    run(&sandbox, &["--worktree"]).exits(1).says("git repository");
    assert_eq!(launches(&sandbox), [""; 0]);
}

#[test]
fn a_killed_run_is_carried_on_in_its_worktree() {
    let sandbox = with_agent("[ $n = 1 ] && { touch half; kill -9 $PPID; } || touch fixed; reply");
    assert_eq!(run(&sandbox, &["--worktree"]).code, None);
    assert_eq!(sandbox.loophook(&["run", "--continue", "--json"]).ok().json()["branch"], BRANCH);
    assert_eq!(offered(&sandbox), "fixed half");
}

#[test]
fn the_next_night_saves_the_work_of_a_killed_run() {
    let sandbox = with_agent("[ $n = 1 ] && { touch half; kill -9 $PPID; } || touch fixed; reply");
    assert_eq!(run(&sandbox, &["--worktree"]).code, None);
    run(&sandbox, &["--worktree"]).ok();
    assert_eq!(offered(&sandbox), "fixed half");
}

#[test]
fn checks_import_the_worktree_and_not_the_checkout() {
    let mut sandbox = with_agent("echo 'ok = True' > src/gadget.py; reply");
    sandbox.write("src/gadget.py", "ok = False\n");
    sandbox.write("pyproject.toml", "");
    sandbox.write("check", "#!/bin/sh\npython3 -Bc 'import gadget; assert gadget.ok'\n");
    sandbox.commit();
    sandbox.set_env("PYTHONPATH", sandbox.project.join("src").display());
    run(&sandbox, &["--worktree", "--max-iterations", "1"]).ok();
    assert_eq!(offered(&sandbox), "src/gadget.py");
}

#[test]
fn a_second_run_in_the_folder_names_the_first() {
    let sandbox = with_agent(
        "touch ~/began; [ $n = 1 ] && until [ -f ~/go ]; do sleep 0.1; done; touch fixed; reply",
    );
    std::thread::scope(|scope| {
        let first = scope.spawn(|| run(&sandbox, &[]));
        crate::support::wait_for("the agent", || sandbox.home.join("began").exists());
        let id = sandbox.query(&["status"])["runs"][0]["id"].take();
        let second =
            sandbox.sh("mkdir -p in; cd in; loophook run --check ../check --provider script");
        let apart = run(&sandbox, &["--worktree"]);
        sandbox.write(sandbox.home.join("go"), "");
        second.exits(1).says(id.as_str().unwrap());
        apart.ok();
        first.join().unwrap().ok();
    });
    assert_eq!(launches(&sandbox).len(), 2);
}

#[test]
fn a_branch_that_a_person_moved_during_the_run_is_left_as_it_is() {
    let sandbox = with_agent(&format!("git branch {BRANCH}; touch fixed; reply"));
    let report = run(&sandbox, &["--worktree", "--json"]).ok().json();
    let beside = format!("{BRANCH}-{}", report["id"].as_str().unwrap());
    assert_eq!((&report["branch"], &*offered(&sandbox)), (&beside.as_str().into(), ""));
    assert_eq!(git(&sandbox, &format!("diff --name-only main {beside}")), "fixed");
}
