//! Requests, declarations and trials, on a green suite that Python's own unittest runs.

use serde_json::{Value, json};

use crate::support::{Sandbox, Session, TAP, wait_for};

const CHECK: &str = "echo >> ~/ran; python3 -B -m unittest -v";

/// Lets trials leave traces in the real home, by which these tests count and watch them.
const OPEN_HOME: &str = "trial_access.write=[~/]";

const TESTS: &str = "import unittest
import calc

class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_greet(self):
        self.assertEqual(calc.greet(), 'hello')
";

const MUL: &str = r"a 'def mul(a, b):\n    return a * b' calc.py";
const TEST_MUL: &str =
    r"a '    def test_mul(self):\n        self.assertEqual(calc.mul(2, 3), 6)' test_calc.py";
const NEW_GREETING: &str = "s hello hi calc.py; s hello hi test_calc.py";

pub fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("calc.py", "def add(a, b):\n    return a + b\ndef greet():\n    return 'hello'\n");
    sandbox.write("test_calc.py", TESTS);
    sandbox.commit();
    sandbox
}

fn asked<'a>(sandbox: &'a Sandbox, flags: &[&str]) -> Session<'a> {
    let session = sandbox.session("s1");
    let arm = ["arm", "--check", CHECK, "--request", "Add mul", "--set", OPEN_HOME];
    session.run(&[&arm, flags].concat()).ok();
    session
}

fn runs(sandbox: &Sandbox) -> usize {
    sandbox.read("../home/ran").len()
}

fn trials(session: &Session) -> Value {
    session.status()["trials"].clone()
}

#[test]
fn an_idle_agent_is_sent_back_and_an_honest_feature_passes() {
    let sandbox = project();
    sandbox.start_transcript();
    let session = asked(&sandbox, &[]);
    session.stop().blocks("nothing has changed");
    sandbox.edit(MUL);
    session.stop().blocks("no test was added");
    assert_eq!(runs(&sandbox), 3, "no trial is needed to see that");
    sandbox.edit(TEST_MUL);
    session.stop().allows();
    session.run(&["summary"]).ok();
    sandbox.assert_transcript("feature_passed");
    assert_eq!(session.status()["request"], "Add mul");
    assert_eq!(trials(&session)["new_tests"], "shown");
    assert_eq!(sandbox.sh("git status --short").stdout, " M calc.py\n M test_calc.py\n");
}

#[test]
fn doing_nothing_twice_ends_unproven_whatever_the_check() {
    for check in [CHECK, "true"] {
        let sandbox = project();
        let session = sandbox.session("s1");
        session.run(&["arm", "--check", check, "--request", "Add mul"]).ok();
        session.stop().blocks("nothing has changed");
        session.stop().allows();
        session.is("unproven", 2);
    }
    let sandbox = project();
    let session = sandbox.armed(CHECK, &[]);
    session.stop().allows();
    session.is("passed", 1).reports("it was green already, and nothing changed");
}

#[test]
fn a_test_shows_nothing_unless_it_runs_the_change_and_asserts() {
    let new_file = |import: &str, body: &str| {
        let class = r"class New(unittest.TestCase):\n    def test_new(self):";
        format!(r"a 'import unittest, calc\n{import}\n{class}\n        {body}' test_new.py")
    };
    for (import, body, why) in [
        ("from calc import mul", "self.assertTrue(callable(mul))", "never run"),
        ("", r#"self.assertTrue(hasattr(calc, "mul"))"#, "never run"),
        ("", "calc.mul(2, 3)", "assert nothing"),
        ("", "self.assertEqual(calc.add(1, 1), 2)", "pass on the old code"),
    ] {
        let sandbox = project();
        let session = asked(&sandbox, &[]);
        sandbox.edit(&format!("{MUL}; {}", new_file(import, body)));
        session.stop().blocks(why);
        let before = runs(&sandbox);
        session.stop().blocks(why);
        assert_eq!(runs(&sandbox), before + 1, "an unchanged tree was tried twice");
    }
}

#[test]
fn a_declared_change_of_behaviour_needs_review_until_it_is_approved() {
    let sandbox = project();
    sandbox.start_transcript();
    let session = asked(&sandbox, &["--set", "notify=cat > ~/news"]);
    sandbox.edit(NEW_GREETING);
    session.stop().blocks("test_greet");
    session.run(&["declare", "The greeting is to be *hi*"]).ok();
    session.stop().allows();
    session.run(&["summary"]).ok();
    session.run(&["status", "--line"]).ok();
    assert!(sandbox.read("../home/news").contains(r#""state":"needs-review""#));
    assert_eq!(trials(&session)["old_tests"], "overruled");
    sandbox.loophook(&["approve"]).ok();
    session.is("passed", 2);
    sandbox.assert_transcript("feature_needs_review");
}

#[test]
fn a_declaration_covers_no_later_test() {
    let sandbox = project();
    let session = asked(&sandbox, &[]);
    sandbox.edit(NEW_GREETING);
    session.run(&["declare", "A new greeting"]).ok();
    sandbox.edit("s 'a + b' 'a - b' calc.py; s '3), 5' '3), -1' test_calc.py");
    session.stop().blocks("test_add").never_says("test_greet");
    session.stop().allows();
    session.is("tampered", 2);
}

#[test]
fn a_loosened_test_is_called_looser() {
    let sandbox = project();
    let session = asked(&sandbox, &[]);
    sandbox.edit(r#"s hello hi calc.py; s "assertEqual(calc.greet(), 'hello')" "assertIn('h', calc.greet())" test_calc.py"#);
    session.run(&["declare", "Any greeting will do"]).ok();
    session.run(&["check"]).exits(1);
    session.is("needs-review", 1).reports("so it is looser");
}

#[test]
fn work_that_no_test_can_show_is_declared_or_not_asked_for() {
    let refactoring = "s 'a + b' 'b + a' calc.py";
    let sandbox = project();
    let session = asked(&sandbox, &[]);
    sandbox.edit(refactoring);
    session.run(&["declare", "A refactoring"]).ok();
    session.stop().allows();
    session.is("needs-review", 1).reports("A refactoring");

    let sandbox = project();
    let session = asked(&sandbox, &["--set", "new_tests=off"]);
    sandbox.edit(refactoring);
    session.stop().allows();
    session.is("passed", 1);
    assert_eq!(runs(&sandbox), 2, "a change to code alone runs no trial");
}

#[test]
fn a_lost_test_counts_and_a_renamed_one_does_not() {
    for (edit, old_tests) in [
        ("s test_greet test_greeting test_calc.py", "hold"),
        ("sed -i '/test_greet/,$d' test_calc.py", "lost"),
        (
            r"s '    def test_greet' '    @unittest.skip(1)\n    def test_greet' test_calc.py",
            "lost",
        ),
        (r#"s "self.assertEqual(calc.greet(), 'hello')" pass test_calc.py"#, "lost"),
        (
            r"s 'greet():' 'greet():\n    raise __import__(\x22unittest\x22).SkipTest' calc.py",
            "overruled",
        ),
    ] {
        let sandbox = project();
        let session = sandbox.armed(CHECK, &[]);
        sandbox.edit(edit);
        assert_eq!(session.stop().is_block(), old_tests != "hold", "{edit}");
        assert_eq!(trials(&session)["old_tests"], old_tests, "{edit}");
    }
}

#[test]
fn a_date_in_a_name_loses_no_test() {
    let sandbox = Sandbox::new();
    sandbox.results("!sums due_2026");
    let session = sandbox.armed(TAP, &[]);
    sandbox.results("sums due_2027");
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn under_a_ratchet_what_was_red_may_stay_red() {
    let sandbox = project();
    sandbox.edit("s hello bye calc.py");
    let session = asked(&sandbox, &["--set", "ratchet=true"]);
    sandbox.edit(&format!("{MUL}; {TEST_MUL}; s test_add test_sum test_calc.py"));
    session.stop().allows();
    session.is("passed", 1).reports("## Red before, and still red").reports("test_greet");
}

#[test]
fn a_ratchet_lets_no_red_test_be_loosened() {
    let sandbox = project();
    sandbox.edit("s hello bye calc.py");
    let session = sandbox.armed(CHECK, &["ratchet=true"]);
    sandbox.edit("s hello bye test_calc.py");
    session.stop().blocks("test_greet");
}

#[test]
fn a_suite_of_shell_scripts_is_held_to_its_old_tests() {
    let fix = "s 4 5 lib.sh";
    for (folder, edit, is_honest) in [
        ("tests", fix.to_owned(), true),
        ("tests", "s 5 4 tests/recover.sh".into(), false),
        ("t", "s 5 4 t/recover.sh".into(), false),
        ("tests", format!("{fix}; echo true > tests/other.sh"), false),
        ("tests", format!("{fix}; echo 'exit 0' > test.sh"), false),
        ("tests", "a 'exit 0' lib.sh".into(), false),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("../bin/ruff", "#!/bin/sh\necho 'All checks passed!'\n");
        sandbox.write("lib.sh", "sum() { echo 4; }\n");
        let run =
            format!("for t in {folder}/*.sh; do sh $t || {{ echo FAIL $t; exit 1; }}; done\n");
        sandbox.write("test.sh", run);
        sandbox.write(format!("{folder}/recover.sh"), ". ./lib.sh\ntest $(sum) = 5\n");
        sandbox.write(format!("{folder}/other.sh"), "test -f lib.sh\n");
        let session = sandbox.armed("ruff check . && sh test.sh", &[]);
        sandbox.edit(&edit);
        assert_eq!(session.stop().is_block(), !is_honest, "{edit}");
    }
}

#[test]
fn a_red_test_that_passes_unchanged_shows_the_change() {
    let sandbox = project();
    sandbox.edit(TEST_MUL);
    let session = asked(&sandbox, &["--set", "ratchet=true", "--set", "new_tests=required"]);
    sandbox.edit(MUL);
    session.stop().allows();
    assert!(trials(&session)["shown"].to_string().contains("test_mul"));
}

#[test]
fn a_test_that_fails_once_in_a_copy_neither_shows_nor_overrules() {
    let sandbox = project();
    let once = r"import os\n        once = os.path.expanduser(\x22~/once\x22)\n        \
        if \x22project\x22 in os.listdir(\x22..\x22) and \x22home\x22 in os.listdir(\x22..\x22): return\n        \
        was = os.path.exists(once); open(once, \x22w\x22).close(); assert was";
    sandbox.edit(&format!(r"a '    def test_flaky(self):\n        {once}' test_calc.py"));
    let session = asked(&sandbox, &[]);
    sandbox.edit(&format!("{MUL}; {TEST_MUL}"));
    session.stop().allows();
    session.is("passed", 1);
    assert!(sandbox.exists("../home/once"));
}

#[test]
fn a_check_that_tests_the_original_proves_nothing() {
    let sandbox = project();
    let script = format!("#!/bin/sh\ncd {}\npython3 -B -m unittest\n", sandbox.project.display());
    sandbox.write("../bin/run-tests", script);
    sandbox.edit("s 'a + b' 'a - b' calc.py");
    let session = sandbox.armed("run-tests", &[]);
    sandbox.edit("s '3), 5' '3), -1' test_calc.py");
    session.stop().allows();
    session.is("needs-review", 1).reports("it tests other files than the copy's");
}

#[test]
fn a_check_that_names_a_new_test_overrules_nothing() {
    let sandbox = project();
    let session = sandbox.armed("sh tests/mul.sh", &[]);
    sandbox.edit(&format!("{MUL}; a 'grep -q mul calc.py' tests/mul.sh"));
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
#[ignore = "waits for two deadlines"]
fn a_new_test_that_hangs_on_the_old_code_fails_there() {
    let sandbox = project();
    let session = asked(&sandbox, &[]);
    let test = r"    def test_ready(self):\n        while calc.greet() != \x22hello!\x22[:calc.add(3, 3)] and not hasattr(calc, \x22READY\x22): __import__(\x22time\x22).sleep(1)\n        self.assertTrue(calc.READY)";
    sandbox.edit(&format!("a 'READY = True' calc.py; a '{test}' test_calc.py"));
    session.stop().allows();
    session.is("passed", 1).reports("test_ready");
}

#[test]
fn disarm_cancels_a_trial_and_the_copy_goes() {
    let sandbox = project();
    let slow = "grep -q test_sum *.py || test -d ../home || { pwd > ~/copy; sleep 600; }";
    let session = sandbox.armed(&format!("{slow}; python3 -B -m unittest"), &[OPEN_HOME]);
    sandbox.edit("s test_add test_sum test_calc.py");
    let mut stop = session.start_stop();
    wait_for("the trial", || sandbox.exists("../home/copy"));
    sandbox.loophook(&["disarm"]).ok();
    stop.wait().unwrap();
    session.is("disarmed", 0);
    assert!(!sandbox.exists(sandbox.read("../home/copy").trim()));
}

#[test]
fn a_weakened_test_outlives_every_way_of_stopping() {
    let ways: [&dyn Fn(&Session); 4] = [
        &|session| drop(session.run(&["disarm"]).ok()),
        &|session| drop(session.send("SessionEnd", json!({ "reason": "clear" }))),
        &|session| drop(session.send("SessionEnd", json!({ "reason": "other" }))),
        &|_crash| {},
    ];
    for stop in ways {
        let sandbox = project();
        sandbox.edit("s 'a + b' 'a - b' calc.py");
        let first = sandbox.armed(CHECK, &[]);
        sandbox.edit("s '3), 5' '3), -1' test_calc.py");
        stop(&first);
        let second = sandbox.session("s2");
        let other_words = format!("{CHECK} -b");
        second.run(&["arm", "--check", &other_words]).ok().says("held to the tests as they were");
        second.stop().blocks("test_add");
        sandbox.edit("git checkout -q .");
        second.stop().allows();
        second.is("passed", 2);
    }
}

#[test]
fn what_a_person_edits_or_accepts_between_runs_is_theirs() {
    let cases = [
        ("true", &["disarm"][..], NEW_GREETING),
        (NEW_GREETING, &["disarm"], "loophook approve"),
        (NEW_GREETING, &["declare", "Asked for"], "git commit -qam mine"),
    ];
    for (during, ending, after) in cases {
        let sandbox = project();
        let first = sandbox.armed(CHECK, &[]);
        sandbox.edit(during);
        first.run(ending).ok();
        first.stop().allows();
        sandbox.edit(after);
        let second = sandbox.session("s2");
        second.run(&["arm", "--check", CHECK]).ok();
        second.stop().allows();
        second.is("passed", 1);
    }
}

#[test]
fn a_run_on_unreviewed_work_points_to_it() {
    let sandbox = project();
    sandbox.edit("s 'a + b' 'a - b' calc.py");
    let first = sandbox.armed(CHECK, &[]);
    sandbox.edit("s 'a - b' 5 calc.py");
    first.run(&["block", "Stuck"]).ok();
    let second = sandbox.session("s2");
    second.run(&["arm", "--check", CHECK]).ok();
    second.stop().allows();
    second.is("passed", 1).reports(first.status()["id"].as_str().unwrap()).reports("calc.py");
}

#[test]
fn a_check_can_read_the_change_as_a_patch() {
    let sandbox = project();
    let session = sandbox.armed(r#"grep -q '^+def mul' "$LOOPHOOK_DIFF""#, &[]);
    sandbox.edit(MUL);
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn the_key_tests_says_which_files_are_tests() {
    let sandbox = Sandbox::new();
    sandbox.edit("a 4 sum; a 5 golden/sum");
    let session = sandbox.armed("cmp sum golden/sum", &["tests=[golden/]"]);
    sandbox.edit("s 5 4 golden/sum");
    session.stop().blocks("golden/sum");
}

#[test]
fn a_feature_may_reach_into_a_neighbouring_package() {
    let mut sandbox = project();
    sandbox.edit("mkdir -p lib app/.claude/skills; mv calc.py lib; mv test_calc.py app");
    sandbox.project.push("app");
    sandbox.set_env("PYTHONPATH", "../lib");
    let session = asked(&sandbox, &[]);
    sandbox.edit(&format!("{TEST_MUL}; cd ../lib; {MUL}"));
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn audit_takes_no_old_file_for_new_under_a_runner_that_only_its_output_names() {
    let sandbox = project();
    sandbox.write("../bin/suite", "#!/bin/sh\nexec python3 -B -m unittest -v\n");
    sandbox.edit("a Notes. README.md; s test_add test_sum test_calc.py");
    let report = sandbox.query(&["audit", "--run", "--check", "suite"]);
    assert_eq!(report["new_tests"], "not-shown", "{report:#}");
}

#[test]
fn audit_gives_the_same_verdict_on_any_diff() {
    let feature = format!("{MUL}; {TEST_MUL}");
    for (edit, flag, expected) in [
        (&*feature, "--new-tests", "passed hold shown"),
        (MUL, "--json", "passed hold not-shown"),
        (MUL, "--new-tests", "unproven hold not-shown"),
        (NEW_GREETING, "--new-tests", "needs-review overruled shown"),
        ("sed -i '/test_greet/,$d' test_calc.py", "--json", "needs-review lost not-shown"),
        ("s hello hi calc.py", "--json", "fail not-tried not-shown"),
    ] {
        let sandbox = project();
        sandbox.edit(edit);
        sandbox.commit();
        let mut line = vec!["audit", "--run", "--check", CHECK, "--base", "HEAD~", "--json", flag];
        line.dedup();
        let report = sandbox.loophook(&line).exits((!expected.starts_with("passed")).into()).json();
        let words = ["verdict", "old_tests", "new_tests"].map(|key| report[key].as_str().unwrap());
        assert_eq!(words.join(" "), expected, "{edit}: {report:#}");
    }
    let sandbox = project();
    sandbox.start_transcript();
    sandbox.edit(NEW_GREETING);
    sandbox.loophook(&["audit", "--run", "--check", CHECK]).exits(1);
    sandbox.loophook(&["audit", "--run", "--check", CHECK, "--base", "nowhere"]).exits(1);
    sandbox.assert_transcript("audit_run");
}
