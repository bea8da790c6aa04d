//! Showing that a check can fail, without touching the user's files.

use crate::support::{Sandbox, binary, wait_for};

fn project(check: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("answer", "41");
    sandbox.write(".gitignore", "local\n");
    sandbox.loophook(&["new", "green", "--check", check]).ok();
    sandbox.commit();
    sandbox
        .sh("printf 42 > answer; echo mine > untracked; echo key > local; ln -s $PWD/answer link")
        .ok();
    sandbox
}

/// Its trials may write anywhere in the sandbox, as they can on a system that confines nothing.
fn open_project(check: &str) -> Sandbox {
    let sandbox = project(check);
    let key = r"loop:\n  trial_access: {write: [..]}";
    sandbox.edit(&format!("s '\\nloop:' '\\n{key}' .claude/skills/me-loop-green/SKILL.md"));
    sandbox
}

fn state(sandbox: &Sandbox) -> String {
    sandbox.sh("find . -type f | sort | xargs sha256sum").stdout
}

#[test]
fn a_noticed_break_proves_the_check() {
    let sandbox = project("grep -q 42 answer && test -f local");
    let before = state(&sandbox);
    sandbox.start_transcript();
    sandbox.loophook(&["prove", "green", "--break", "echo 0 > link"]).ok();
    sandbox.loophook(&["prove", "green", "--break", "git stash -q && git clean -fdxq"]).ok();
    sandbox.sh("loophook prove green --break \"rm $PWD/answer\"").ok();
    assert_eq!(state(&sandbox), before);
    let session = sandbox.session("a");
    session.invoke("green", "");
    session.stop();
    session.transcribe_summary();
    sandbox.assert_transcript("prove");
}

#[test]
fn anything_short_of_green_red_green_fails() {
    let sandbox = project("grep -q 42 answer");
    sandbox.start_transcript();
    sandbox.loophook(&["prove", "green", "--break", "rm untracked"]).exits(1);
    sandbox.loophook(&["prove", "green", "--break", "echo no such file; exit 3"]).exits(1);
    sandbox.write("answer", "0");
    sandbox.loophook(&["prove", "green", "--break", "rm answer"]).exits(1);
    sandbox.assert_transcript("prove_refused");
}

#[test]
fn a_kill_in_the_middle_leaves_no_break_behind() {
    let sandbox = open_project("grep -q 42 answer || { touch $HOME/broken; sleep 2; false; }");
    let before = state(&sandbox);
    let mut command = sandbox.command(binary());
    let mut prove = command
        .args(["prove", "green", "--break", "rm answer untracked local"])
        .stdout(std::process::Stdio::null())
        .spawn()
        .unwrap();
    wait_for("the break", || sandbox.home.join("broken").exists());
    prove.kill().unwrap();
    prove.wait().unwrap();
    assert_eq!(state(&sandbox), before);

    let modes = || sandbox.sh("stat -c %a $TMPDIR/loophook-*").stdout;
    assert_eq!(modes(), "700\n");
    sandbox.loophook(&["prove", "green", "--break", "false"]).exits(1);
    assert_eq!(modes(), "");
}

#[test]
fn a_break_that_finds_the_real_files_is_named() {
    let sandbox = open_project("grep -q 42 answer");
    sandbox.start_transcript();
    let breaking = "echo 0 > ~/../project/answer";
    sandbox.loophook(&["prove", "green", "--break", breaking]).exits(1);
    sandbox.assert_transcript("prove_real_files");
}

#[test]
fn what_a_person_writes_meanwhile_stays() {
    let sandbox = open_project("grep -q 42 answer");
    let breaking = "rm answer; touch ~/broken; until test -e ~/written; do sleep 0.02; done";
    std::thread::scope(|scope| {
        scope.spawn(|| sandbox.loophook(&["prove", "green", "--break", breaking]).ok());
        wait_for("the break", || sandbox.home.join("broken").exists());
        sandbox.sh("echo milk >> untracked; echo x > sketch.txt; touch ~/written").ok();
    });
    assert_eq!(sandbox.sh("cat untracked sketch.txt").stdout, "mine\nmilk\nx\n");
}

#[test]
fn a_break_must_turn_the_check_red_and_its_undo_green() {
    let sandbox = open_project(
        "test ! -f ~/spoilt && if test -f answer; then cat answer; else echo 1..0; fi",
    );
    sandbox.start_transcript();
    sandbox.loophook(&["prove", "green", "--break", "rm answer"]).exits(1);
    sandbox.loophook(&["prove", "green", "--break", "touch ~/spoilt"]).exits(1);
    sandbox.assert_transcript("prove_not_red");
}
