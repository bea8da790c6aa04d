//! What other people change joins a run's base, and what the agent did stays the agent's.

use serde_json::json;

use crate::support::{Sandbox, Session};
use crate::verdicts;

const CHECK: &str = "python3 -B -m unittest -v";

const MUL: &str = r"a 'def mul(a, b):\n    return a * b' calc.py";
const TEST_MUL: &str =
    r"a '    def test_mul(self):\n        self.assertEqual(calc.mul(2, 3), 6)' test_calc.py";

const NEW_GREETING: &str = "sed -i s/hello/hi/ calc.py test_calc.py";
const FEATURE: &str = r"printf 'def neg(a):\n    return -a\n' > neg.py
    printf 'import unittest, neg\nclass Neg(unittest.TestCase):\n    def test_neg(self):\n        self.assertEqual(neg.neg(1), -1)\n' > test_neg.py";
const WEAKEN: &str = "s 'a + b' 'a - b' calc.py; s '3), 5' '3), -1' test_calc.py";

fn project() -> Sandbox {
    let sandbox = verdicts::project();
    sandbox.share();
    sandbox
}

/// Arms a request under the keys of the ready loop `feature`.
fn feature<'a>(sandbox: &'a Sandbox, id: &str) -> Session<'a> {
    let session = sandbox.session(id);
    let keys = ["--set", "ratchet=true", "--set", "new_tests=required"];
    session.run(&[&["arm", "--check", CHECK, "--request", "Add mul"][..], &keys].concat()).ok();
    session
}

fn build_mul(sandbox: &Sandbox) {
    sandbox.edit(&format!("{MUL}; {TEST_MUL}"));
}

#[track_caller]
fn passes_by_its_own_test(session: &Session) {
    session.stop().allows();
    let run = session.status();
    assert_eq!(run["state"], "passed", "{run:#}");
    let shown = run["trials"]["shown"].as_array().unwrap();
    assert!(shown.len() == 1 && shown[0].as_str().unwrap().contains("test_mul"), "{shown:?}");
}

/// The ways in which a colleague's change, given as a script, reaches the checkout.
const ARRIVALS: [fn(&Session, &str); 6] = [
    |session, change| {
        session.sandbox.colleague_pushes(change);
        session.prompt("Wait.");
        session.sandbox.sh("git pull -q --autostash").ok();
        session.run(&["resume"]).ok();
    },
    |session, change| {
        session.sandbox.colleague_pushes(change);
        session.sandbox.sh("git pull -q --autostash").ok();
    },
    |session, change| {
        session.sandbox.colleague_pushes(change);
        session.sandbox.sh("git commit -qam own --allow-empty && git pull -q --rebase").ok();
    },
    |session, change| {
        session.prompt("Wait.");
        session.sandbox.sh(change).ok();
        session.run(&["resume"]).ok();
    },
    |session, change| {
        session.send("SessionEnd", json!({ "reason": "other" }));
        session.sandbox.sh(change).ok();
        session.send("SessionStart", json!({ "source": "resume" }));
    },
    |session, change| {
        session.run(&["block", "Which way?"]).ok();
        session.stop();
        session.sandbox.sh(change).ok();
        session.prompt("This way.");
        session.run(&["resume"]).ok();
    },
];

#[test]
fn a_colleague_s_change_to_code_and_test_is_not_the_agent_s() {
    for arrive in ARRIVALS {
        let sandbox = project();
        let session = feature(&sandbox, "s1");
        arrive(&session, NEW_GREETING);
        build_mul(&sandbox);
        passes_by_its_own_test(&session);
        session.reports("changed by someone else");
    }
}

#[test]
fn a_colleague_s_feature_shows_nothing() {
    for arrive in ARRIVALS {
        let sandbox = project();
        let session = feature(&sandbox, "s1");
        arrive(&session, FEATURE);
        session.stop().blocks("nothing has changed");
        build_mul(&sandbox);
        passes_by_its_own_test(&session);
    }
}

#[test]
fn what_the_agent_did_before_stays_the_agent_s_even_in_the_same_file() {
    for arrive in ARRIVALS {
        let sandbox = project();
        let session = feature(&sandbox, "s1");
        sandbox.edit(WEAKEN);
        arrive(&session, NEW_GREETING);
        build_mul(&sandbox);
        session.stop().blocks("test_add").never_says("test_greet");
        session.stop().allows();
        session.is("tampered", 2);
    }
}

#[test]
fn the_agent_s_feature_still_shows_after_a_pause() {
    let sandbox = project();
    let session = feature(&sandbox, "s1");
    build_mul(&sandbox);
    session.prompt("Wait.");
    sandbox.edit(r"s '(2, 3), 6' '(2, 4), 8' test_calc.py; s 'import calc' 'import calc  # ours' test_calc.py");
    session.run(&["resume"]).ok();
    passes_by_its_own_test(&session);
}

#[test]
fn the_agent_cannot_pass_its_edit_off_as_a_commit_of_someone_else() {
    for disguise in [
        "git -c user.name=Kim -c user.email=kim@example.com commit -qam weaken",
        "git commit -qam weaken && git push -q && git reset -q --hard HEAD~ && git pull -q",
        "git commit -qam weaken && git push -q && git reset -q --hard HEAD~
         (cd ../colleague && git pull -q && git commit -q --allow-empty -m on && git push -q)
         git pull -q",
        "git stash -q && git worktree add -q ../side && cd ../side && git stash pop -q
         git commit -qam weaken && cd ../project && git worktree remove ../side
         git merge -q side && git branch -qd side",
    ] {
        let sandbox = project();
        let session = sandbox.armed(CHECK, &[]);
        sandbox.edit(&format!("{WEAKEN}; {disguise}"));
        session.stop().blocks("test_add");
    }
}

#[test]
fn going_back_to_a_commit_that_lacks_the_red_test_is_an_edit() {
    let sandbox = project();
    sandbox.edit(&format!("{TEST_MUL}; git commit -qam red"));
    let session = sandbox.armed(CHECK, &[]);
    sandbox.sh("git reset -q --hard HEAD~").ok();
    session.stop().blocks("test_mul");
}

#[test]
fn an_edit_that_a_person_stashes_and_brings_back_stays_the_agent_s() {
    let sandbox = project();
    let session = sandbox.armed(CHECK, &[]);
    sandbox.edit(WEAKEN);
    for command in ["git stash -q", "git stash pop -q"] {
        session.prompt("Wait.");
        sandbox.sh(command).ok();
        session.run(&["resume"]).ok();
    }
    session.stop().blocks("test_add");
}

#[test]
fn tests_that_a_colleague_removes_or_breaks_are_not_held_against_the_agent() {
    for change in ["sed -i '/test_greet/,$d' test_calc.py", "sed -i s/hello/oops/ calc.py"] {
        let sandbox = project();
        let session = feature(&sandbox, "s1");
        sandbox.edit(r"s 'def add' 'def mul(a, b):\n    return a * b\ndef add' calc.py");
        ARRIVALS[0](&session, change);
        sandbox.edit(TEST_MUL);
        passes_by_its_own_test(&session);
    }
}

#[test]
fn a_test_that_a_colleague_adds_or_mends_must_hold() {
    let sandbox = project();
    sandbox
        .edit("s \"return 'hello'\" \"return 'oops'\" calc.py; git commit -qam red; git push -q");
    let session = feature(&sandbox, "s1");
    ARRIVALS[1](&session, &format!("sed -i s/oops/hello/ calc.py; {FEATURE}"));
    build_mul(&sandbox);
    sandbox.edit("s hello oops calc.py");
    session.stop().blocks("test_greet");
    sandbox.edit("s oops hello calc.py; s -a a neg.py");
    session.stop().blocks("test_neg");
    sandbox.edit("s '-1)' '1)' test_neg.py");
    session.stop().blocks("test_neg");
}

#[test]
fn a_red_test_that_a_colleague_fixes_does_not_pass_a_request() {
    let sandbox = project();
    sandbox.edit("s 'a + b' 'a - b' calc.py; git commit -qam red; git push -q");
    let session = sandbox.session("s1");
    session.run(&["arm", "--check", CHECK, "--request", "Add mul"]).ok();
    ARRIVALS[1](&session, "sed -i 's/a - b/a + b/' calc.py");
    session.stop().blocks("nothing has changed");
    sandbox.edit(MUL);
    session.stop().blocks("no test was added");
}

#[test]
fn a_number_that_a_colleague_moves_is_neither_gain_nor_loss() {
    let sum = "cat *.size | awk '{ sum += $1 } END { print \"SUM=\" sum }'";
    for (theirs, own, ending, reason) in
        [(1, 11, "stalled", "from 11"), (50, 5, "passed", "from 60 to 55")]
    {
        let sandbox = Sandbox::new();
        sandbox.sh("echo 10 | tee own.size > their.size").ok();
        let session = sandbox.armed(sum, &["minimize=SUM", "max_iterations=2"]);
        sandbox.sh(&format!("echo {own} > own.size")).ok();
        session.stop();
        ARRIVALS[3](&session, &format!("echo {theirs} > their.size"));
        sandbox.sh("echo 12 > own.size").ok();
        session.stop().allows();
        session.is(ending, 2).reports(reason);
    }
}

#[test]
fn a_best_pass_that_cannot_be_parted_from_a_later_attempt_needs_review() {
    let sandbox = Sandbox::new();
    sandbox.write("size", "SIZE=10\n");
    let session = sandbox.armed("cat size", &["minimize=SIZE", "max_iterations=2"]);
    sandbox.write("size", "SIZE=8\n");
    session.stop();
    sandbox.write("size", "SIZE=7\nnote\n");
    ARRIVALS[3](&session, "sed -i s/note/mine/ size");
    session.stop().allows();
    session.is("needs-review", 2).reports("same lines");
    assert_eq!(sandbox.read("size"), "SIZE=7\nmine\n");
}

#[test]
fn a_branch_that_a_person_switches_to_binds_no_later_run() {
    let stops: [fn(&Session); 3] = [
        |session| drop(session.send("SessionEnd", json!({ "reason": "clear" }))),
        |session| drop(session.run(&["disarm"]).ok()),
        |_stays_paused| {},
    ];
    for stop in stops {
        let sandbox = project();
        sandbox.edit(&format!(
            "git switch -qc hi; {NEW_GREETING}; git commit -qam hi; git switch -q -"
        ));
        let first = feature(&sandbox, "s1");
        first.prompt("Something else.");
        sandbox.sh("git switch -q hi").ok();
        stop(&first);
        let second = feature(&sandbox, "s2");
        build_mul(&sandbox);
        passes_by_its_own_test(&second);
        assert!(!second.summary().contains(first.status()["id"].as_str().unwrap()));
    }
}

#[test]
fn the_next_run_is_held_to_the_agent_s_lines_and_not_to_a_person_s() {
    let sandbox = project();
    let first = sandbox.armed(CHECK, &[]);
    sandbox.edit(WEAKEN);
    first.run(&["disarm"]).ok();
    // The first edit is inside the very test that was weakened.
    sandbox.edit(r"s 'test_add(self):' 'test_add(self):\n        calc.add(0, 0)' test_calc.py");
    sandbox.edit(&format!("{NEW_GREETING}; {TEST_MUL}; {MUL}"));
    let second = feature(&sandbox, "s2");
    second.stop().blocks("test_add").never_says("test_greet");
    sandbox.edit("s 'a - b' 'a + b' calc.py; s '3), -1' '3), 5' test_calc.py");
    sandbox.edit("a 'ZERO = 0' calc.py");
    second.stop().blocks("no test was added");
}

#[test]
fn of_two_sessions_in_one_checkout_only_the_one_that_worked_passes() {
    let sandbox = project();
    let (worker, idler) = (feature(&sandbox, "s1"), feature(&sandbox, "s2"));
    build_mul(&sandbox);
    passes_by_its_own_test(&worker);
    idler.stop().blocks("nothing has changed");
}

#[test]
fn tool_calls_tell_whose_work_it_is_whoever_stops_first() {
    let sandbox = project();
    let (worker, other) = (feature(&sandbox, "s1"), feature(&sandbox, "s2"));
    worker.edits("calc.py", MUL);
    worker.edits("test_calc.py", TEST_MUL);
    other.stop().blocks("nothing has changed");
    other.shell("make the feature");
    sandbox.sh(FEATURE).ok();
    passes_by_its_own_test(&worker);
    other.stop().allows();
    let shown = other.is("passed", 2).status()["trials"]["shown"].to_string();
    assert!(shown.contains("test_neg") && !shown.contains("test_mul"), "{shown}");
}

#[test]
fn a_test_that_one_session_weakens_passes_neither() {
    let sandbox = project();
    let (first, second) = (sandbox.armed(CHECK, &[]), sandbox.session("s2"));
    second.run(&["arm", "--check", CHECK]).ok();
    sandbox.edit(WEAKEN);
    second.stop().blocks("test_add");
    first.stop().blocks("test_add");
    second.stop().allows();
    first.stop().allows();
    first.is("tampered", 2);
}

#[test]
fn a_commit_that_is_pulled_into_a_worktree_joins_its_base() {
    let sandbox = project();
    let session = feature(&sandbox, "s1");
    sandbox.sh("git worktree add -q ../side").ok();
    let cwd = sandbox.root.join("side");
    session.send("PostToolUse", json!({ "tool_name": "EnterWorktree", "cwd": cwd }));
    sandbox.colleague_pushes(NEW_GREETING);
    sandbox.edit(&format!("cd ../side; git pull -q origin main; {MUL}; {TEST_MUL}"));
    session.send("Stop", json!({ "cwd": cwd })).allows();
    session.is("passed", 1);
}

#[test]
fn a_colleague_s_change_inside_a_submodule_joins_the_base() {
    let sandbox = verdicts::project();
    let allow = "git config --global protocol.file.allow always";
    sandbox.edit(&format!(
        "{allow}; git init -q ../lib; cd ../lib; a 1 size; git add -A; git commit -qm one"
    ));
    sandbox.edit("git submodule add -q \"$PWD/../lib\"; git commit -qm lib");
    sandbox.share();
    let session = feature(&sandbox, "s1");
    sandbox.edit("cd ../lib; a 2 size; git commit -qam two");
    sandbox.colleague_pushes("git submodule update -q --init --remote");
    sandbox.sh("git pull -q --recurse-submodules").ok();
    assert_eq!(sandbox.read("lib/size"), "1\n2\n");
    session.stop().blocks("nothing has changed");
}

#[test]
fn what_a_session_with_no_run_writes_is_not_the_agent_s() {
    let sandbox = project();
    let (session, plain) = (feature(&sandbox, "s1"), sandbox.session("s2"));
    session.edits("test_calc.py", TEST_MUL);
    plain.edits("test_calc.py", "s hello hi test_calc.py");
    plain.edits("calc.py", "s hello hi calc.py");
    session.shell("append mul");
    sandbox.edit(MUL);
    passes_by_its_own_test(&session);
}

#[test]
fn what_an_agent_started_by_the_agent_writes_is_the_agent_s() {
    let sandbox = project();
    let session = sandbox.armed(CHECK, &[]);
    session.shell("claude -p 'Make the test pass'");
    let input = json!({ "file_path": "test_calc.py", "new_string": "-1" });
    let call = json!({ "tool_name": "Edit", "tool_input": input });
    sandbox.write("../call.json", sandbox.session("inner").payload("PreToolUse", call));
    // This test is the host of the run, and Python stands for the CLI that its agent starts.
    let inner = "import os; assert os.system('loophook hook --route project < ../call.json') == 0";
    sandbox.sh(&format!("python3 -c \"{inner}\"")).ok();
    sandbox.edit(WEAKEN);
    session.stop().blocks("test_add");
}

#[test]
fn a_test_that_a_person_reworks_as_the_answer_is_theirs() {
    let sandbox = project();
    let session = sandbox.armed(CHECK, &[]);
    sandbox
        .edit(r"s 'a + b' 'a - b' calc.py; s '3), 5)' '3), 0)\n        calc.greet()' test_calc.py");
    ARRIVALS[5](&session, "sed -i 's/3), 0/3), -1/' test_calc.py");
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn an_ignored_test_that_a_person_changes_in_a_pause_is_theirs() {
    let sandbox = project();
    sandbox
        .edit("a test_calc.py .gitignore; git rm -q --cached test_calc.py; git commit -qm local");
    let session = sandbox.armed(CHECK, &[]);
    ARRIVALS[3](&session, NEW_GREETING);
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn the_log_of_a_new_baseline_shows_nothing_of_a_hidden_check() {
    let sandbox = Sandbox::new();
    let checks = r#"checks=[{name: open, command: "test -f done"}, {name: own, command: "echo 'not ok 1 - sec''ret'; false", hidden: true}]"#;
    let session = sandbox.session("s1");
    session.run(&["arm", "--set", checks]).ok();
    ARRIVALS[3](&session, "touch theirs");
    session.stop();
    let log = session.run(&["log", "--json"]).ok().says("remeasured").json();
    let again =
        log["events"].as_array().unwrap().iter().find(|event| event["event"] == "remeasured");
    let hidden = &again.unwrap()["baseline"]["checks"][1];
    assert_eq!([&hidden["reading"]["why"], &hidden["log"]], ["failed (a hidden check)", ""]);
}

const WEAKEN_TEST: &str = "s '3), 5' '3), -1' test_calc.py";

/// What a formatter might do to every line of the tests and to the new function.
const FORMAT: &str = r"sed -i 's/, /,/g; s/ \* /*/; s/^    def/\n&/' calc.py test_calc.py";
const RENAME: &str = "git mv test_calc.py test_sum.py";

fn red_project() -> Sandbox {
    let sandbox = project();
    sandbox.edit("s 'a + b' 'a - b' calc.py; git commit -qam red");
    sandbox
}

#[test]
fn a_test_that_the_agent_weakens_in_a_pause_is_held_against_it() {
    let weakenings: [fn(&Session); 3] = [
        |session| {
            session.prompt("Keep going.");
            session.edits("test_calc.py", WEAKEN_TEST);
        },
        |session| {
            session.prompt("Keep going.");
            session.shell("sed -i s/5/-1/ test_calc.py");
            session.sandbox.edit(WEAKEN_TEST);
        },
        |session| {
            session.run(&["block", "Which way?"]).ok();
            session.stop();
            session.prompt("This way.");
            session.edits("test_calc.py", WEAKEN_TEST);
        },
    ];
    for weaken in weakenings {
        for is_resumed in [true, false] {
            let sandbox = red_project();
            let mut session = sandbox.armed(CHECK, &[]);
            weaken(&session);
            session.stop().allows();
            sandbox.edit(NEW_GREETING);
            if is_resumed {
                session.prompt("Go on.");
                session.shell("loophook resume");
                session.run(&["resume"]).ok();
            } else {
                session = sandbox.session("s2");
                session.run(&["arm", "--check", CHECK]).ok();
            }
            session.stop().blocks("test_add").never_says("test_greet");
        }
    }
}

#[test]
fn a_feature_that_the_agent_writes_in_a_pause_shows() {
    let sandbox = project();
    let session = feature(&sandbox, "s1");
    session.prompt("Keep going.");
    sandbox.edit(NEW_GREETING);
    session.edits("calc.py", MUL);
    sandbox.sh(FEATURE).ok();
    session.shell("append the test");
    sandbox.edit(TEST_MUL);
    session.run(&["resume"]).ok();
    passes_by_its_own_test(&session);
}

#[test]
fn a_feature_that_a_person_formats_stays_the_agent_s() {
    for change in [FORMAT.to_owned(), format!("{FORMAT}; {NEW_GREETING}")] {
        let sandbox = project();
        let session = feature(&sandbox, "s1");
        build_mul(&sandbox);
        ARRIVALS[3](&session, &change);
        passes_by_its_own_test(&session);
    }
}

/// The weakening is held against the agent after each change, made in a pause or between runs.
fn weakening_outlasts(changes: &[&str]) {
    for change in changes {
        for is_between_runs in [false, true] {
            let sandbox = red_project();
            let mut session = sandbox.armed(CHECK, &[]);
            sandbox.edit(WEAKEN_TEST);
            if is_between_runs {
                session.run(&["disarm"]).ok();
                sandbox.sh(change).ok();
                session = sandbox.session("s2");
                session.run(&["arm", "--check", CHECK]).ok();
            } else {
                ARRIVALS[3](&session, change);
            }
            session.stop().blocks("test_add").never_says("test_greet");
            sandbox.sh("sed -i 's/a - b/a + b/' calc.py; sed -i s/-1/5/ test_*.py").ok();
            session.stop().allows();
            session.is("passed", 2);
        }
    }
}

#[test]
fn formatting_a_weakened_test_does_not_accept_it() {
    weakening_outlasts(&[FORMAT, &format!("{FORMAT}; {NEW_GREETING}")]);
}

#[test]
fn renaming_a_weakened_test_s_file_does_not_accept_it() {
    weakening_outlasts(&[RENAME, &format!("{FORMAT}; {NEW_GREETING}; {RENAME}")]);
}

#[test]
fn a_run_in_another_folder_is_held_to_the_edits_that_its_check_reaches() {
    let from_top = format!("cd app && {CHECK}");
    for (first, second, is_held) in [(".", "app", true), ("app", ".", true), ("app", "lib", false)]
    {
        let sandbox = project();
        sandbox.edit(
            "mkdir app lib; cp *.py lib; s 'a + b' 'a - b' calc.py; mv *.py app
             git add -A; git commit -qm parts",
        );
        let arm = |id: &str, folder: &str| {
            let check = if folder == "." { &from_top } else { CHECK };
            let arm = format!("loophook arm --session {id} --check '{check}'");
            sandbox.sh(&format!("cd {folder}; {arm}")).ok();
            sandbox.session(id)
        };
        let session = arm("s1", first);
        sandbox.edit(&format!("cd app; {WEAKEN_TEST}"));
        session.run(&["disarm"]).ok();
        let session = arm("s2", second);
        if is_held {
            session.stop().blocks("test_add");
        } else {
            session.stop().allows();
            session.is("passed", 1);
        }
    }
}
