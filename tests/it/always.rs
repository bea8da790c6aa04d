//! `arm --always`: every turn that changes files is a run, on a suite that Python's unittest runs.

use serde_json::{Value, json};

use crate::support::{Dashboard, Reply, Sandbox, Session};
use crate::verdicts::project;

/// Leaves a `u` for each run in the user's tree, and a `c` for each in a copy.
const CHECK: &str = "case $PWD in */tree/*) printf c;; *) printf u;; esac >> $TRACE; \
    python3 -B -m unittest -v";

const GOOD_EDIT: &str = "a 'A note' README";
const BREAK_ADD: &str = "s 'a + b' 'a - b' calc.py";
const MEND_ADD: &str = "s 'a - b' 'b + a' calc.py";
const NEW_GREETING: &str = "s hello hi calc.py; s hello hi test_calc.py";

fn turned_on(mut sandbox: Sandbox, check: &str) -> Sandbox {
    sandbox.set_env("TRACE", sandbox.write(sandbox.home.join("trace/checks"), "").display());
    let open = "trial_access.write=[~/trace]";
    sandbox.loophook(&["arm", "--always", "--check", check, "--set", open]).ok();
    sandbox
}

/// The checks that have run since this was last asked.
fn checks(sandbox: &Sandbox) -> String {
    let trace = sandbox.read("../home/trace/checks");
    sandbox.write("../home/trace/checks", "");
    trace
}

/// A prompt, an edit by the agent's shell, and the stop.
#[track_caller]
fn turn(session: &Session, edit: &str) -> Reply {
    session.prompt("Go on");
    session.shell(edit).allows();
    session.sandbox.edit(edit);
    session.stop()
}

fn runs(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.query(&["status"])["runs"].as_array().unwrap().clone()
}

/// A session whose host keeps a transcript, and so reports every tool call.
fn observed<'a>(sandbox: &'a Sandbox, id: &str) -> Session<'a> {
    sandbox.write(format!("../home/{id}.jsonl"), "");
    sandbox.session(id)
}

#[test]
fn a_question_costs_nothing_and_a_good_turn_one_check_and_one_line() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    sandbox.edit("a '# mine' calc.py");
    session.prompt("What does add do?").is_silent();
    session.stop().is_silent();
    assert_eq!((checks(&sandbox), runs(&sandbox).len()), (String::new(), 0));

    let reply = turn(&session, GOOD_EDIT).allows();
    assert_eq!(reply.0["systemMessage"], "loophook keep-green passed: 2 tests passed");
    sandbox.loophook(&["log", "--pass", "0"]).exits(1).says("no check was run for pass 0");
    assert_eq!(checks(&sandbox), "u");
    session.is("passed", 1);
    turn(&session, "cat calc.py").is_silent();
}

#[test]
fn a_newly_red_test_sends_the_agent_back_once_it_has_been_tried_on_the_base() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    turn(&session, BREAK_ADD).blocks("newly failing").blocks("The user's word comes first");
    assert_eq!(checks(&sandbox), "ucc", "the red test runs on the base, and then on the present");
    sandbox.edit(MEND_ADD);
    session.stop().allows().shows_user("passed").never_says("flaky");
    session.is("passed", 2);

    checks(&sandbox);
    turn(&session, "s hello hi calc.py").blocks("test_greet");
    assert_eq!(checks(&sandbox), "ucc");
}

#[test]
fn the_users_red_test_is_named_and_never_blamed() {
    let sandbox = project();
    let other = "import os, unittest\nclass Other(unittest.TestCase):\n    \
        def test_slow(self):\n        open(os.environ['TRACE'], 'a').write('-')\n";
    sandbox.write("test_other.py", other);
    let sandbox = turned_on(sandbox, CHECK);
    let session = sandbox.session("s1");
    sandbox.edit(BREAK_ADD);
    turn(&session, GOOD_EDIT).allows().shows_user("red without this turn's edits too: test_");
    assert!(checks(&sandbox).starts_with("u-cc"), "only the red test's file is tried on the base");

    let reply = turn(&session, "s hello hi calc.py").blocks("newly failing");
    let headline = reply.0["systemMessage"].as_str().unwrap();
    assert!(headline.contains("test_greet") && !headline.contains("test_add"), "{headline}");
}

#[test]
fn the_users_edit_to_a_test_is_theirs() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    turn(&session, GOOD_EDIT).allows();
    sandbox.edit("s test_greet no_longer test_calc.py");
    turn(&session, GOOD_EDIT).allows().shows_user("passed: 1 test passed");
}

#[test]
fn a_changed_expectation_is_declared_or_reported_and_the_next_turn_needs_no_command() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    turn(&session, NEW_GREETING).blocks("loophook declare");
    session.stop().allows().shows_user("tampered").shows_user("test_greet");
    turn(&session, GOOD_EDIT).allows().shows_user("passed");

    session.prompt("Greet with hey");
    sandbox.edit("s \"'hi'\" \"'hey'\" calc.py; s \"'hi'\" \"'hey'\" test_calc.py");
    session.run(&["declare", "The greeting is hey"]).ok().says("test_greet");
    session.stop().allows().shows_user("needs-review");
    turn(&session, GOOD_EDIT).allows().shows_user("passed");
}

#[test]
fn the_users_word_wins_and_they_hear_what_was_left_red() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    turn(&session, BREAK_ADD).blocks("test_add");
    session.prompt("Leave it").shows_user("test_add").never_says("resume");
    session.stop().is_silent();

    turn(&session, "s hello hi calc.py").blocks("test_greet");
    session.run(&["block", "The user asked for it"]).ok();
    session.stop().allows().shows_user("blocked").shows_user("test_greet");
    session.prompt("Fine").is_silent();

    turn(&session, "a 'import nothing' test_calc.py").blocks("Iteration 1/3");
    session.stop().blocks("Iteration 2/3");
    session.stop().allows().shows_user("exhausted");
}

#[test]
fn a_suite_that_the_user_has_broken_does_not_hold_the_agent() {
    let sandbox = turned_on(project(), "python3 -B -c 'import calc' && python3 -B -m unittest");
    let session = sandbox.session("s1");
    sandbox.edit("a 'def (' calc.py");
    turn(&session, GOOD_EDIT).allows().shows_user("a cause that was there before it");
}

#[test]
fn an_interrupted_turn_is_not_passed_over_in_silence() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    session.prompt("Think");
    session.prompt("No, edit").is_silent();
    sandbox.edit(BREAK_ADD);
    session.prompt("Stop that").shows_user("was not checked");
    session.stop().is_silent();
}

#[test]
fn the_users_edit_after_a_turn_that_wrote_nothing_is_not_called_unchecked() {
    let sandbox = turned_on(project(), CHECK);
    let session = observed(&sandbox, "s1");
    session.send("SessionStart", json!({ "source": "fork" }));
    sandbox.edit(GOOD_EDIT);
    session.prompt("Think").is_silent();
    sandbox.edit(GOOD_EDIT);
    session.prompt("No, edit").is_silent();
    session.shell(BREAK_ADD).allows();
    sandbox.edit(BREAK_ADD);
    session.prompt("Stop that").shows_user("was not checked");

    sandbox.edit(MEND_ADD);
    session.send("SessionEnd", json!({ "reason": "clear" }));
    sandbox.session("s2").send("SessionStart", json!({ "source": "clear" })).is_silent();
}

#[test]
fn what_others_edit_during_a_turn_is_not_the_agents() {
    let sandbox = turned_on(project(), CHECK);
    let [session, other] = ["s1", "s2"].map(|id| observed(&sandbox, id));
    session.prompt("A question");
    sandbox.edit(BREAK_ADD);
    session.stop().is_silent();

    session.prompt("Write a note");
    session.edits("README", GOOD_EDIT);
    sandbox.edit("s test_add gone test_calc.py");
    session.stop().allows().shows_user("passed");

    other.prompt("Greet with hi");
    session.prompt("Look around");
    session.shell("make");
    other.edits("calc.py", "s hello hi calc.py");
    session.stop().is_silent();
    other.stop().blocks("test_greet");
}

#[test]
fn a_pull_or_a_switch_of_branches_is_no_edit_but_a_commit_is() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    sandbox.sh("git branch old").ok();
    sandbox.share();
    sandbox.colleague_pushes("sed -i s/hello/hi/ calc.py test_calc.py");
    turn(&session, "git pull -q").is_silent();
    turn(&session, &format!("git checkout -q old; {GOOD_EDIT}")).allows().shows_user("passed");
    let commit = format!("{NEW_GREETING}; git commit -qam mine; git checkout -qb new");
    turn(&session, &commit).blocks("test_greet");
}

#[test]
fn what_the_check_writes_or_the_user_comes_to_ignore_is_no_change() {
    let sandbox = turned_on(project(), &format!("date +%N > report.txt; {CHECK}"));
    let session = sandbox.session("s1");
    sandbox.write("report.txt", "old");
    sandbox.write("out/page.html", "old");
    turn(&session, "a out/ .gitignore").allows().shows_user("passed");
    assert_eq!(checks(&sandbox), "u");
    turn(&session, "echo new | tee report.txt > out/page.html").is_silent();
}

#[test]
fn a_turn_does_not_choose_its_own_command() {
    let sandbox = project();
    sandbox.write("Makefile", "test:\n\tpython3 -B -m unittest\n");
    sandbox.loophook(&["arm", "--always"]).ok().says("`make test`");
    let session = sandbox.session("s1");
    let reply = turn(&session, &format!("{BREAK_ADD}; s test: other: Makefile"));
    reply.blocks("`make test`");
}

#[test]
fn a_loop_that_is_armed_by_name_wins() {
    let sandbox = turned_on(project(), CHECK);
    sandbox.loophook(&["new", "done", "--check", "test -f done"]).ok();
    let session = sandbox.session("s1");
    turn(&session, BREAK_ADD).blocks("test_add");
    session.invoke("done", "").tells_model("armed `done`");
    sandbox.write("done", "");
    session.stop().allows().shows_user("loophook done passed");
    session.stop().is_silent();
    turn(&session, "s hello hi calc.py").blocks("test_greet");
}

#[test]
fn it_holds_in_every_worktree_until_a_person_turns_it_off() {
    let sandbox = turned_on(project(), CHECK);
    sandbox.loophook(&["install", "--local"]).ok().says("loophook arm --always");
    sandbox.loophook(&["doctor"]).says("each turn is checked with");
    let session = sandbox.session("s1");
    session.run(&["status", "--line"]).ok().says("always on");
    session.prompt("Switch it off");
    session.shell("loophook disarm --always").asks();
    session.shell("git push").allows();

    sandbox.sh("git worktree add -q ../other").ok();
    let (other, there) = (sandbox.session("s2"), json!({ "cwd": sandbox.root.join("other") }));
    other.send("UserPromptSubmit", there.clone()).is_silent();
    sandbox.edit(&format!("cd ../other; {BREAK_ADD}"));
    other.send("Stop", there).blocks("test_add");

    sandbox.loophook(&["disarm", "--always"]).ok().says("is off");
    other.is("disarmed", 1);
    turn(&session, BREAK_ADD).is_silent();
    assert_eq!(session.run(&["status", "--line"]).ok().stdout, "");
    assert!(!sandbox.state.join("always").exists());
}

#[test]
fn a_stop_that_arrives_twice_is_one_pass() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    session.prompt("Go on");
    sandbox.edit(GOOD_EDIT);
    session.send_by("plugin", "Stop", json!({})).shows_user("passed");
    session.send_by("project", "Stop", json!({})).is_silent();
    assert_eq!(checks(&sandbox), "u");
}

#[test]
fn old_turns_are_deleted_and_only_the_last_is_shown() {
    let sandbox = turned_on(Sandbox::new(), "test ! -f red");
    let session = sandbox.session("s1");
    turn(&session, "touch red").blocks("Iteration 1/3");
    session.run(&["block", "As asked"]).ok();
    sandbox.sh("rm red").ok();
    for _ in 0..7 {
        turn(&session, GOOD_EDIT).allows().shows_user("passed");
    }
    let states: Vec<_> = runs(&sandbox).iter().map(|run| run["state"].clone()).collect();
    assert_eq!(states, ["passed", "passed", "passed", "passed", "passed", "blocked"]);
    assert_eq!(sandbox.loophook(&["status"]).ok().stdout.matches("keep-green").count(), 1);
    let overview = Dashboard::of(&sandbox).get("/api/overview").body;
    assert_eq!(overview.matches("Nothing is newly red").count(), 1, "{overview}");
}

#[test]
fn what_cannot_hold_for_every_turn_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["arm", "--always"]).exits(1).says("arm --always --check");
    sandbox.loophook(&["arm", "--always", "feature"]).exits(1).says("keep-green");
    let number = ["arm", "--always", "--check", "true", "--set", "minimize=size"];
    sandbox.loophook(&number).exits(1).says("`minimize`");
    let plain = Sandbox::without_git("plain");
    plain.loophook(&["arm", "--always", "--check", "true"]).exits(1).says("git init");
    sandbox.loophook(&["disarm", "--always"]).ok().says("was not on");
}

#[test]
fn a_new_lint_finding_sends_the_agent_back_and_an_old_one_does_not() {
    let sandbox = project();
    let lint = "! grep -Hn TODO *.py | sed 's/: *#/:1: W100/' | grep .";
    sandbox.write("Makefile", format!("test:\n\tpython3 -B -m unittest\nlint:\n\t@{lint}\n"));
    sandbox.loophook(&["arm", "--always"]).ok().says("`make test`, `make lint`");
    let session = sandbox.session("s1");
    sandbox.edit("a '# TODO mine' calc.py");
    turn(&session, GOOD_EDIT).allows().shows_user("passed");
    turn(&session, "a '# TODO theirs' calc.py").blocks("1 new finding").blocks("theirs");
}

#[test]
fn a_way_out_that_knows_no_session_finds_the_turns_run() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    turn(&session, "grep -c 'loophook block' calc.py || true").is_silent();
    session.prompt("Break it");
    sandbox.edit(BREAK_ADD);
    session.shell("make; loophook block 'As asked'");
    sandbox.loophook(&["block", "As asked"]).ok();
    session.stop().allows().shows_user("As asked").shows_user("its last check: none was run");
}

#[test]
fn damage_to_the_state_is_reported_and_arming_again_mends_it() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    sandbox.sh("rm -r \"$LOOPHOOK_HOME\"/snapshots/*/").ok();
    turn(&session, BREAK_ADD).allows().shows_user("not checked").shows_user("arm --always");
    let sandbox = turned_on(sandbox, CHECK);
    turn(&sandbox.session("s1"), "s hello hi calc.py").blocks("test_greet");
}

#[test]
fn the_line_names_changed_functions_that_no_test_runs() {
    let sandbox = project();
    sandbox.edit(r"a 'def tax():\n    return 1\ndef fee():\n    return 2' calc.py");
    sandbox.write("shop.py", "import calc\ndef total():\n    return calc.fee()\n");
    let far = "import os, unittest, shop\nclass Shop(unittest.TestCase):\n    \
        def test_total(self):\n        open(os.environ['TRACE'], 'a').write('-')\n        \
        self.assertTrue(shop.total())\n";
    sandbox.write("test_shop.py", far);
    let sandbox = turned_on(sandbox, CHECK);
    let session = sandbox.session("s1");

    turn(&session, "s 'a + b' 'b + a' calc.py").allows().never_says("no test");
    assert_eq!(checks(&sandbox), "u-c", "the tests that name the function have run it");

    let reply = turn(&session, r"a 'def mul(a, b):\n    return a * b' calc.py").allows();
    reply.shows_user("no test or code names mul (calc.py:9)");
    assert_eq!(checks(&sandbox), "u-");

    let edits = "s 'return 1' 'return 3' calc.py; s 'return 2' 'return 4' calc.py";
    turn(&session, edits).allows().shows_user("no test runs tax (calc.py:5)").never_says("fee");
    assert_eq!(checks(&sandbox), "u-cc-", "only the whole suite can tell");
}

#[test]
fn a_way_out_needs_no_permission() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    session.prompt("Go on");
    session.shell("loophook block 'a'; date 'b'").is_silent();
    let reply =
        session.shell("loophook block \"It's `asked` for\"").tells_model("It's `asked` for");
    assert_eq!(reply.0["hookSpecificOutput"]["permissionDecision"], "allow");
}

#[test]
fn code_that_ends_the_suite_in_silence_is_noticed_on_a_base_that_no_check_has_seen() {
    let sandbox = project();
    sandbox.write("check", "#!/bin/sh\npython3 -B -m unittest\n");
    let sandbox = turned_on(sandbox, "./check");
    let session = sandbox.session("s1");
    turn(&session, GOOD_EDIT).allows().shows_user("2 tests passed");
    sandbox.edit(GOOD_EDIT);
    turn(&session, "a 'import os; os._exit(0)' calc.py").blocks("shows no test");
}

#[test]
fn a_turn_follows_its_session_into_a_worktree_and_says_what_it_left_behind() {
    let sandbox = turned_on(project(), CHECK);
    sandbox.sh("git worktree add -q ../other").ok();
    let (session, other) = (sandbox.session("s1"), sandbox.root.join("other"));
    let enter =
        || session.send("PostToolUse", json!({ "cwd": other, "tool_name": "EnterWorktree" }));
    session.prompt("Work apart");
    enter().is_silent();
    sandbox.edit(&format!("cd ../other; {GOOD_EDIT}"));
    session.send("Stop", json!({ "cwd": other })).shows_user("passed").never_says("warning");

    session.prompt("Begin here");
    sandbox.edit(BREAK_ADD);
    enter().shows_user("followed");
    session.send("Stop", json!({ "cwd": other })).allows().shows_user("the edits to calc.py");
}

/// A project with one more test, which has this body.
fn with_test(body: &str) -> Sandbox {
    let sandbox = project();
    let head =
        "import os, unittest, calc\nclass More(unittest.TestCase):\n    def test_more(self):";
    sandbox.write("test_more.py", format!("{head}\n        {body}\n"));
    sandbox
}

#[test]
fn a_test_that_is_red_in_every_copy_excuses_nothing() {
    let sandbox = with_test("self.assertEqual(calc.mul(2, 3), int(open('../data/n').read()))");
    sandbox.write("../data/n", "6");
    sandbox.edit(r"a 'def mul(a, b):\n    return a * b' calc.py");
    sandbox.edit(BREAK_ADD);
    let sandbox = turned_on(sandbox, CHECK);
    let reply = turn(&sandbox.session("s1"), "sed -i 's/a [*] b/7/' calc.py");
    let reply = reply.blocks("test_more").shows_user("could not be tried");
    let said = reply.0["systemMessage"].as_str().unwrap();
    assert!(!said.contains("test_add"), "the user's red test is still theirs: {said}");
}

#[test]
fn a_file_that_the_check_once_made_is_checked_when_it_is_edited_or_tracked() {
    for is_committed in [false, true] {
        let sandbox = with_test(
            "os.path.exists('rate') or os.system('echo 5 > rate'); \
             self.assertEqual(int(open('rate').read()), 5)",
        );
        let sandbox = turned_on(sandbox, CHECK);
        let session = sandbox.session("s1");
        turn(&session, GOOD_EDIT).allows().shows_user("passed");
        if is_committed {
            sandbox.commit();
            turn(&session, "echo 9 > rate").blocks("test_more");
        } else {
            session.prompt("Raise it");
            session.edits("rate", "echo 9 > rate");
            session.stop().blocks("test_more");
        }
    }
}

#[test]
fn a_question_does_not_hide_a_bent_test() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    session.prompt("Go on");
    sandbox.edit(&format!("{BREAK_ADD}; s ', 5)' ', -1)' test_calc.py"));
    session.shell("loophook block 'Which port?'");
    let reply = session.stop().allows().shows_user("Which port?").shows_user("test_add");
    reply.shows_user("not judged: calc.py");
    assert!(!session.summary().contains("is held to the tests"));
}

#[test]
fn edits_after_an_ending_that_another_hook_held_are_named() {
    let sandbox = turned_on(project(), CHECK);
    let session = sandbox.session("s1");
    session.prompt("Greet with hi");
    sandbox.edit(NEW_GREETING);
    session.run(&["declare", "The greeting is hi"]).ok();
    session.stop().allows().shows_user("needs-review").never_says("not checked");
    sandbox.edit(BREAK_ADD);
    session.stop().allows().shows_user("not checked: calc.py");
}

#[test]
fn the_users_edit_to_an_ignored_file_is_theirs() {
    let sandbox = with_test("self.assertEqual(int(open('local.cfg').read()), 1)");
    sandbox.edit("echo local.cfg >> .gitignore; echo 1 > local.cfg");
    let sandbox = turned_on(sandbox, CHECK);
    let session = sandbox.session("s1");
    turn(&session, GOOD_EDIT).allows().shows_user("3 tests passed");
    sandbox.write("local.cfg", "2");
    turn(&session, GOOD_EDIT).allows().shows_user("red without this turn's edits too");
}

/// A project whose one more test needs the ignored file `.env` to hold 1.
fn with_ignored_setting() -> Sandbox {
    let sandbox = with_test("self.assertEqual(int(open('.env').read()), 1)");
    sandbox.edit("a '.env\nout' .gitignore; echo 1 > .env");
    sandbox
}

#[test]
fn a_test_that_the_agent_breaks_through_an_ignored_file_is_newly_red() {
    let unnamed = "test $(cat .env) = 1";
    for (check, has_earlier_turn) in [(CHECK, false), (CHECK, true), (unnamed, false)] {
        let sandbox = turned_on(with_ignored_setting(), check);
        let session = sandbox.session("s1");
        if has_earlier_turn {
            turn(&session, GOOD_EDIT).allows().shows_user("passed");
        }
        let reply = turn(&session, &format!("{GOOD_EDIT}; echo 2 > .env")).blocks("Iteration 1/3");
        if !has_earlier_turn {
            reply.shows_user("ignored files that changed during the turn: .env");
        }
        sandbox.write(".env", "1");
        session.stop().allows().shows_user("passed");
    }
}

#[test]
fn a_turn_that_edits_only_an_ignored_file_is_checked() {
    let sandbox = turned_on(with_ignored_setting(), CHECK);
    let session = sandbox.session("s1");
    session.prompt("Change the setting");
    session.edits(".env", "echo 2 > .env");
    session.stop().blocks("test_more");
}

#[test]
fn the_users_red_test_stays_theirs_when_the_agent_writes_ignored_files() {
    let sandbox = turned_on(with_ignored_setting(), CHECK);
    let session = sandbox.session("s1");
    sandbox.edit(&format!("{BREAK_ADD}; echo 2 > .env"));
    let theirs = "red without this turn's edits too";
    turn(&session, &format!("{GOOD_EDIT}; a x out/page.html")).allows().shows_user(theirs);
    // The last turn has seen this test red, so a new `.env` is not to blame for it.
    sandbox.edit(GOOD_EDIT);
    turn(&session, &format!("{GOOD_EDIT}; echo 3 > .env")).allows().shows_user(theirs);
}

#[test]
fn a_check_that_was_red_before_stays_the_users_when_the_agent_builds() {
    let sandbox = project();
    sandbox.write("check.sh", "test -f a.o || { echo building; touch a.o; }\nexit 1\n");
    sandbox.edit("a '*.o' .gitignore");
    let sandbox = turned_on(sandbox, "sh check.sh");
    let session = sandbox.session("s1");
    turn(&session, &format!("{GOOD_EDIT}; sh check.sh || true")).allows();
}

#[test]
fn edits_that_a_cleared_session_left_unchecked_are_mentioned_once() {
    let sandbox = turned_on(project(), CHECK);
    let clear = |old: &str, new: &str| {
        sandbox.session(old).send("SessionEnd", json!({ "reason": "clear" }));
        sandbox.session(new).send("SessionStart", json!({ "source": "clear" }))
    };
    sandbox.session("s1").prompt("Think");
    clear("s1", "s2").is_silent();
    sandbox.session("s2").prompt("Edit");
    sandbox.edit(BREAK_ADD);
    clear("s2", "s3").shows_user("was not checked");
    sandbox.session("s3").prompt("Go on").is_silent();
}

#[test]
fn a_stash_of_the_users_work_is_no_edit() {
    let sandbox = turned_on(with_test("self.assertTrue(calc.greet())"), CHECK);
    let session = sandbox.session("s1");
    sandbox
        .edit(r"a '    def test_new(self):\n        self.assertTrue(calc.add(1, 1))' test_calc.py");
    turn(&session, "git stash -qu").is_silent();
    sandbox.sh("git stash pop").ok();
    let drop_it = "git stash -q; git stash apply -q; s test_new gone test_calc.py";
    turn(&session, drop_it).blocks("test_new");
}

#[test]
fn a_command_that_only_reads_does_not_make_the_users_edit_the_agents() {
    let sandbox = turned_on(project(), CHECK);
    let session = observed(&sandbox, "s1");
    session.prompt("What is new?");
    session.shell("git log --oneline | head -3");
    sandbox.edit(BREAK_ADD);
    session.stop().is_silent();
    turn(&session, "git log --output=calc.py").blocks("Iteration 1/3");
}
