//! Files that have been judged are not judged again, and any that differ are.

use crate::support::fleet::Fleet;
use crate::support::{Sandbox, Session};

/// A TAP suite of shell scripts. It notes each of its runs outside a trial's copy in `~/runs`.
const SUITE: &str = "#!/bin/sh
case $PWD in *loophook-workspace*) ;; *) printf x >> ~/runs;; esac
echo 1..$(ls tests | wc -l)
for t in tests/*; do sh $t && echo ok - $t || { echo not ok - $t; red=1; }; done
exit $red
";

fn runs(sandbox: &Sandbox) -> usize {
    sandbox.read(sandbox.home.join("runs")).len()
}

fn project() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PATH", format!("{}/env/bin:{}", sandbox.home.display(), sandbox.env["PATH"]));
    sandbox.write("run", SUITE);
    sandbox.edit(
        "a vendor .gitignore; a 1 vendor/rate; a 1 ~/env/lib/python3/site-packages/rates/rate
        a 'test $(cat vendor/rate ~/env/lib/*/*/rates/rate | tr -d \"\\\\n\")$RATE = 11' tests/rate.sh",
    );
    sandbox.commit();
    sandbox
}

fn arm<'a>(sandbox: &'a Sandbox, id: &str) -> Session<'a> {
    let session = sandbox.session(id);
    session
        .run(&["arm", "--check", "./run", "--request", "Build it", "--set", "ratchet=true"])
        .ok();
    session
}

fn build_feature(session: &Session, name: &str) {
    session
        .sandbox
        .edit(&format!("a 'echo 1' {name}.sh; a 'test $(sh {name}.sh) = 1' tests/{name}.sh"));
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn a_second_feature_starts_from_the_results_of_the_first() {
    let sandbox = project();
    build_feature(&arm(&sandbox, "s1"), "one");
    sandbox.commit();
    let second = arm(&sandbox, "s2");
    assert_eq!(runs(&sandbox), 2);

    sandbox.edit("s 1 2 one.sh");
    second.stop().blocks("newly failing: tests/one.sh");
}

#[test]
fn what_broke_between_two_runs_is_not_blamed_on_the_second() {
    for breaking in
        ["s 1 2 one.sh", "s 1 2 vendor/rate", "s 1 2 ~/env/lib/*/*/rates/rate", "RATE=2"]
    {
        let mut sandbox = project();
        build_feature(&arm(&sandbox, "s1"), "one");
        match breaking.split_once('=') {
            Some((name, value)) => sandbox.set_env(name, value),
            None => sandbox.edit(breaking),
        }
        arm(&sandbox, "s2");
        assert_eq!(runs(&sandbox), 3, "{breaking}");
    }
}

/// Nothing shows that the service has come up, so the old failure must not be believed.
#[test]
fn a_failure_that_may_have_been_mended_hides_no_regression() {
    let sandbox = project();
    sandbox.edit("a 1 price; a 'test -f ~/service && grep -q 1 price' tests/price.sh");
    arm(&sandbox, "s1").run(&["disarm"]).ok();
    sandbox.write(sandbox.home.join("service"), "");
    let second = arm(&sandbox, "s2");
    sandbox.edit("s 1 2 price");
    second.stop().blocks("newly failing: tests/price.sh");
}

#[test]
fn a_check_that_writes_among_the_sources_runs_at_every_baseline() {
    let sandbox = project();
    sandbox.edit("a 'date +%N > report.txt' tests/report.sh");
    build_feature(&arm(&sandbox, "s1"), "one");
    let second = arm(&sandbox, "s2");
    assert_eq!(runs(&sandbox), 3);
    second.stop().blocks("nothing has changed");
}

fn plan(rows: &[&str], before: &str) -> Fleet {
    let fleet = Fleet::new();
    fleet.write("app/run", SUITE);
    fleet.edit(&format!("cd app; a vendor .gitignore; a true tests/old.sh; {before}"));
    fleet.repo("app", rows);
    fleet.ingest().ok();
    fleet
}

const FIRST: &str = "A | echo 1 > a; echo 'grep -q 1 a' > tests/a.sh | `./run`";

#[test]
fn a_task_runs_the_suite_again_only_on_files_that_were_not_judged() {
    let fleet = plan(&[FIRST, "B | echo 1 > b; echo 'grep -q 1 b' > tests/b.sh | `./run`"], ":");
    fleet.configure(&["--verify-mode", "tests", "--test-command", "./run"]);
    fleet.work().ok();
    assert_eq!(fleet.standings(), ["app:A proven", "app:B proven"]);
    assert_eq!(runs(&fleet), 3, "the rehearsal, and one check for each task");
}

#[test]
fn work_that_needs_what_its_commit_lacks_is_not_merged() {
    for (work, needs) in [
        ("echo 2 > vendor/rate", "grep -q 2 vendor/rate"),
        ("rm vendor/rate", "test ! -e vendor/rate"),
        ("mkdir empty", "test -d empty"),
        ("touch node_modules/new", "test -f node_modules/new"),
    ] {
        let task =
            format!("A | {work}; echo 1 > a; echo 'test -f a && {needs}' > tests/a.sh | `./run`");
        let fleet =
            plan(&[&task], "a 1 vendor/rate; a node_modules .gitignore; a 1 node_modules/old");
        fleet.dispatch("A").says("not on a clean loophook/plan");
        assert_eq!(fleet.changed("app"), "", "{work}");
    }
}

#[test]
fn a_task_takes_its_baseline_if_the_checkouts_packages_have_changed() {
    let second = "B | echo 1 > b; echo 'grep -q 1 b' > tests/b.sh | `./run`";
    let fleet = plan(&[FIRST, second], "a 1 vendor/rate");
    fleet.dispatch("A").ok();
    assert_eq!(runs(&fleet), 2);
    fleet.write("app/vendor/rate", "2");
    fleet.dispatch("B").ok();
    assert_eq!(runs(&fleet), 4);
}

/// The old test notes each of its runs, those of trials too.
#[test]
#[ignore = "needs pytest"]
fn a_task_that_only_adds_tests_runs_the_whole_suite_at_most_twice() {
    let task = |name: &str| {
        format!(
            "{name} | printf 'def {name}():\\n  return 1\\n' > {name}.py; \
            printf 'import {name}\\ndef test_{name}():\\n  assert {name}.{name}() == 1\\n' > test_{name}.py | `pytest -q`"
        )
    };
    let mut fleet = Fleet::new();
    fleet.use_tools();
    let counter = fleet.home.join("runs");
    fleet.write(
        "app/test_old.py",
        format!("def test_old():\n  assert open({counter:?}, 'a').write('x')\n"),
    );
    fleet.repo("app", &[task("one"), task("two")]);
    fleet.ingest().ok();
    fleet.configure(&["--set", "trial_access.write=[~/]"]);
    fleet.dispatch("one").ok();
    assert_eq!(runs(&fleet), 2);
    fleet.dispatch("two").ok();
    assert_eq!(runs(&fleet), 3);
    assert_eq!(fleet.standings(), ["app:one proven", "app:two proven"]);
}
