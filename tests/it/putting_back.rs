//! Putting files back undoes the agent's own attempt, and nothing of anyone else's.

use serde_json::json;

use crate::support::{Sandbox, Session};

/// Each line of `code` is a number, and the check prints their sum.
const SUM: &str = "awk '{ sum += $1 } END { print \"SUM=\" sum }' code";

/// A committed project with a remote, of which `../colleague` is another clone.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("code", "10 a\n10 b\n10 c\n");
    sandbox.write("notes", "old\n");
    sandbox.commit();
    sandbox.share();
    sandbox
}

fn minimizing(sandbox: &Sandbox) -> Session<'_> {
    sandbox.armed(SUM, &["minimize=SUM"])
}

const COLLEAGUE: &str = "sed -i 's/10 c/10 theirs/' code; echo new > notes; echo x > added";

#[track_caller]
fn assert_files(sandbox: &Sandbox, code: &str) {
    let files = ["code", "notes", "added"].map(|path| sandbox.read(path));
    assert_eq!(files, [code, "new\n", "x\n"]);
    assert!(!sandbox.exists("attempt"));
}

#[test]
fn a_pulled_commit_stays_whoever_pulls_it_and_however() {
    for (is_paused, pull) in [
        (true, "git pull -q --autostash"),
        (false, "git pull -q --autostash"),
        (false, "git commit -qam best && git pull -q --rebase"),
        (false, "git commit -qam best && git pull -q --no-rebase"),
        (false, "git commit -qam best && git pull -q --no-rebase --no-commit"),
    ] {
        let sandbox = project();
        let session = minimizing(&sandbox);
        sandbox.sh("sed -i 's/10 a/5 a/' code").ok();
        session.stop().blocks("best so far");
        sandbox.colleague_pushes(COLLEAGUE);
        if is_paused {
            session.prompt("Wait.");
        }
        sandbox.sh(pull).ok();
        session.run(&["resume"]).ok();
        for _ in 0..2 {
            sandbox.sh("sed -i 's/10 b/20 b/' code; touch attempt").ok();
            session.stop().blocks("put back");
            assert_files(&sandbox, "5 a\n10 b\n10 theirs\n");
        }
    }
}

#[test]
fn a_pulled_commit_keeps_the_line_ends_of_the_checkout() {
    let sandbox = project();
    sandbox.sh("git config core.autocrlf true; rm code notes; git checkout -q .").ok();
    let session = minimizing(&sandbox);
    sandbox.colleague_pushes(COLLEAGUE);
    sandbox.sh("git pull -q; sed -i 's/10 b/20 b/' code").ok();
    session.stop().blocks("put back");
    assert_eq!(sandbox.read("code"), "10 a\r\n10 b\r\n10 theirs\r\n");
}

#[test]
fn the_agent_s_own_commits_are_undone_under_any_name() {
    for commit in [
        "git commit -qam worse",
        "git -c user.email=colleague@example.com commit -qam worse",
        "git switch -qc side && git commit -qam worse && git switch -q main && git merge -q side",
        "git commit -qam worse && git push -q && git reset -q --hard HEAD~ && git pull -q",
    ] {
        let sandbox = project();
        let session = minimizing(&sandbox);
        sandbox.sh(&format!("sed -i 's/10 b/20 b/' code; {commit}")).ok();
        session.stop().blocks("put back");
        assert_eq!(sandbox.read("code"), "10 a\n10 b\n10 c\n", "{commit}");
    }
}

#[test]
fn an_edit_in_a_pause_stays_and_the_attempt_before_it_goes() {
    let ways_back: [fn(&Session); 2] = [
        |session| drop(session.stop().blocks("put back")),
        |session| drop(session.run(&["restore", "--pass", "0"]).ok()),
    ];
    for go_back in ways_back {
        let sandbox = project();
        let session = minimizing(&sandbox);
        sandbox.sh("sed -i 's/10 b/20 b/' code; touch attempt").ok();
        session.prompt("Wait.");
        sandbox.sh(COLLEAGUE).ok();
        session.run(&["resume"]).ok();
        go_back(&session);
        assert_files(&sandbox, "10 a\n10 b\n10 theirs\n");
    }
}

#[test]
fn a_file_in_which_both_changed_one_line_is_left_and_named() {
    let sandbox = project();
    let session = minimizing(&sandbox);
    sandbox.sh("sed -i 's/10 b/20 b/' code; touch attempt").ok();
    session.prompt("Wait.");
    sandbox.sh("sed -i 's/20 b/20 theirs/' code; echo new > notes; echo x > added").ok();
    session.run(&["resume"]).ok();
    session.stop().shows_user("edits to code were not undone");
    assert_files(&sandbox, "10 a\n20 theirs\n10 c\n");
    session.run(&["restore", "--pass", "0"]).ok().says("changed the same lines: code");
}

#[test]
fn restore_keeps_what_was_pulled_after_the_ending() {
    let sandbox = project();
    let session = sandbox.armed("false", &["max_iterations=1"]);
    sandbox.sh("sed -i 's/10 a/20 a/' code; touch attempt").ok();
    session.stop().allows();
    sandbox.colleague_pushes(COLLEAGUE);
    sandbox.sh("git pull -q --autostash; loophook restore --pass 0").ok();
    assert_files(&sandbox, "10 a\n10 b\n10 theirs\n");
}

#[test]
fn the_work_that_another_session_has_passed_with_stays() {
    let sandbox = project();
    let session = minimizing(&sandbox);
    let other = sandbox.session("s2");
    other.run(&["arm", "--check", "test -f added"]).ok();
    sandbox.sh("sed -i 's/10 a/5 a/' code").ok();
    session.stop().blocks("best so far");
    sandbox.sh(COLLEAGUE).ok();
    other.stop().allows();
    other.is("passed", 1);
    sandbox.sh("sed -i 's/10 b/20 b/' code; touch attempt").ok();
    session.stop().blocks("put back");
    assert_files(&sandbox, "5 a\n10 b\n10 theirs\n");
}

#[test]
fn another_session_s_unfinished_work_stays_even_in_the_same_file() {
    let sandbox = project();
    let session = minimizing(&sandbox);
    let other = sandbox.session("s2");
    other.run(&["arm", "--check", "test -f added"]).ok();
    other.edits("code", "sed -i 's/10 c/10 theirs/' code");
    session.edits("code", "sed -i 's/10 b/20 b/' code");
    other.edits("notes", "echo new > notes");
    session.edits("attempt", "touch attempt");
    other.shell("echo x > added");
    sandbox.sh("echo x > added").ok();
    session.stop().blocks("put back");
    assert_files(&sandbox, "10 a\n10 b\n10 theirs\n");
}

#[test]
fn what_a_session_with_no_run_writes_stays() {
    let sandbox = project();
    let (session, plain) = (minimizing(&sandbox), sandbox.session("s2"));
    sandbox.sh("sed -i 's/10 b/20 b/' code; touch attempt").ok();
    plain.edits("code", "sed -i 's/10 c/10 theirs/' code");
    plain.edits("notes", "echo new > notes");
    plain.edits("added", "echo x > added");
    session.stop().blocks("put back");
    assert_files(&sandbox, "10 a\n10 b\n10 theirs\n");
}

#[test]
fn work_after_an_api_error_is_the_agent_s() {
    let sandbox = project();
    let session = minimizing(&sandbox);
    session.send("StopFailure", json!({ "error": "overloaded" }));
    session.is("paused", 0);
    sandbox.sh("sed -i 's/10 b/20 b/' code").ok();
    session.stop().blocks("put back");
    assert_eq!(sandbox.read("code"), "10 a\n10 b\n10 c\n");
}

#[test]
fn a_folder_that_was_empty_stays_and_one_that_the_agent_made_goes() {
    let sandbox = project();
    sandbox.sh("mkdir -p uploads/new").ok();
    let session = minimizing(&sandbox);
    session.prompt("Wait.");
    sandbox.sh("mkdir later").ok();
    session.run(&["resume"]).ok();
    sandbox.sh("mkdir -p made uploads/new/deep; touch {made,later,uploads/new/deep}/file").ok();
    session.stop().blocks("put back");
    let folders = sandbox.sh("find * -type d | sort").stdout;
    assert_eq!(folders, "later\nuploads\nuploads/new\n");
}

/// This bites where `TMPDIR` is on a volume that ignores case, as it is on macOS.
#[test]
fn a_rename_that_changes_only_case_is_undone_exactly() {
    let rename = "rename() { mv $1 aside && mv aside $2; }";
    for (before, attempt) in [
        ("true", "rename src/Utils src/utils"),
        ("true", "rename src/Utils/a.js src/Utils/A.js"),
        ("true", "rename src/Utils src/utils; echo 2 > src/utils/a.js; touch src/utils/new.js"),
        ("echo '*.log' > src/Utils/.gitignore", "rename src Src; rename Src/Utils Src/UTILS"),
    ] {
        let sandbox = project();
        sandbox.write("src/Utils/a.js", "1");
        sandbox.sh(before).ok();
        let session = minimizing(&sandbox);
        let files = "find . -name .git -prune -o -print -type f -exec cat {} ';' | sort";
        let expected = sandbox.sh(files).stdout;
        sandbox.sh(&format!("{rename}; {attempt}")).ok();
        session.stop().blocks("put back");
        assert_eq!(sandbox.sh(files).stdout, expected, "{attempt}");
    }
}
