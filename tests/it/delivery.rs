//! What is delivered is what was judged, in the user's name, and the rest is kept.

use std::path::Path;

use serde_json::Value;

use crate::run::{launches, run, with_agent};
use crate::run_worktree::{BRANCH, git, offered};
use crate::support::Sandbox;
use crate::support::fleet::Fleet;

/// The check passes once `fixed` holds what this file does.
fn with_check_of(file: &str, script: &str) -> Sandbox {
    let sandbox = with_agent(script);
    sandbox.write("check", format!("#!/bin/sh\ncmp fixed {file}\n"));
    sandbox.write(".gitignore", "*.bin\n");
    sandbox.commit();
    sandbox
}

/// The copy of a file that a run's commit left out.
fn kept(sandbox: &Sandbox, run: &Value, path: &str) -> String {
    let folder = Path::new("runs").join(run.as_str().unwrap()).join("left-out");
    sandbox.read(sandbox.state.join(folder).join(path))
}

#[test]
fn a_new_file_is_delivered_whatever_its_name() {
    let sandbox = with_check_of(
        "tests/sample.log",
        "mkdir tests; echo GET | tee fixed > tests/sample.log; reply",
    );
    run(&sandbox, &["--worktree"]).ok();
    assert_eq!(offered(&sandbox), "fixed tests/sample.log");
}

#[test]
fn an_agent_whose_test_needs_an_ignored_file_is_sent_back_to_add_it() {
    let script = "echo 1 | tee fixed > sample.bin
        if grep -q 'leaves out sample.bin' ~/prompt-$n; then git add -f sample.bin; fi; reply";
    let sandbox = with_check_of("sample.bin", script);
    let report = run(&sandbox, &["--worktree", "--json"]).ok().json();
    assert_eq!(offered(&sandbox), "fixed sample.bin");
    assert_eq!((launches(&sandbox).len(), &report["tokens"]), (2, &200.into()));
    sandbox.sh(&format!("git merge -q {BRANCH} && ./check")).ok();
}

#[test]
fn a_commit_that_stays_red_is_not_passed_and_nothing_is_lost() {
    let sandbox = with_check_of("sample.bin", "echo 1 | tee fixed > sample.bin; reply");
    let report = run(&sandbox, &["--worktree", "--json"]).exits(1).json();
    assert_eq!(report["state"], "blocked");
    assert_eq!(kept(&sandbox, &report["id"], "sample.bin"), "1\n");
    assert!(
        git(&sandbox, &format!("log -1 --format=%B {BRANCH}")).contains("Loophook-Run: blocked")
    );
    sandbox.loophook(&["summary"]).ok().says("not as it would be committed");
}

#[test]
fn packages_that_the_agent_of_a_lone_run_installed_are_there_for_its_commit() {
    let install =
        "mkdir -p node_modules/pad; echo 1 | tee fixed > node_modules/pad/index.js; reply";
    let sandbox = with_check_of("node_modules/pad/index.js", install);
    run(&sandbox, &["--worktree"]).ok();
    assert_eq!((&*offered(&sandbox), launches(&sandbox).len()), ("fixed", 1));
}

#[test]
fn what_changes_after_the_verdict_is_kept_but_not_delivered() {
    let sandbox = with_check_of("other", "echo 1 | tee fixed > other; reply");
    let notify = "notify=echo late | tee fixed > stray";
    let report = run(&sandbox, &["--worktree", "--json", "--set", notify]).ok().json();
    assert_eq!(offered(&sandbox), "fixed other");
    assert_eq!(git(&sandbox, &format!("show {BRANCH}:fixed")), "1");
    assert_eq!(kept(&sandbox, &report["id"], "fixed"), "late\n");
}

#[test]
fn nobody_hears_that_a_run_has_passed_before_its_commit_has() {
    for (work, heard) in [("", "blocked\n"), ("git add -f sample.bin;", "passed\n")] {
        let script = format!("echo 1 | tee fixed > sample.bin; {work} reply");
        let sandbox = with_check_of("sample.bin", &script);
        let notify = "notify=grep -Eo 'passed\"|blocked\"' | tr -d '\"' >> ~/heard";
        run(&sandbox, &["--worktree", "--set", notify]);
        assert_eq!(sandbox.read(sandbox.home.join("heard")), heard);
    }
}

#[test]
fn files_in_a_folder_that_a_tool_has_marked_are_delivered_or_kept() {
    let sandbox = with_agent(
        "for d in app .venv; do mkdir -p $d/{bin,lib/python3/site-packages}
           touch $d/{pyvenv.cfg,bin/activate,lib/python3/site-packages/pip.py}; echo mine > $d/main.py
         done; echo mine | tee app/bin/tool > src/new.py; touch src/CACHEDIR.TAG fixed; reply",
    );
    sandbox.write("src/old.py", "");
    sandbox.commit();
    let report = run(&sandbox, &["--worktree", "--json"]).ok().json();
    assert_eq!(offered(&sandbox), "app/main.py fixed");
    for path in [".venv/main.py", "app/bin/tool", "src/new.py"] {
        assert_eq!(kept(&sandbox, &report["id"], path), "mine\n");
    }
    assert_eq!(sandbox.sh("find $LOOPHOOK_HOME/runs -name pip.py").stdout, "");
}

#[test]
fn a_new_folder_with_a_repository_of_its_own_is_judged_with_the_rest() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("grep -q 2 tool/main", &[]);
    sandbox.edit("git init -q tool; a 2 tool/main; a out tool/.gitignore");
    session.stop().allows();
    session.is("passed", 1).reports("tool/main");
    sandbox.edit("s 2 3 tool/main");
    session.stop().blocks("exited 1");
    session.run(&["disarm"]).ok();
    sandbox.loophook(&["restore", "--pass", "0"]).ok();
    assert_eq!(sandbox.sh("cat tool/main tool/.gitignore").ok().stdout, "3\nout\n");
}

#[test]
fn an_edit_that_git_was_told_to_overlook_is_delivered() {
    let hide = "git update-index --assume-unchanged .gitignore; echo more >> .gitignore";
    let sandbox = with_check_of(".gitignore", &format!("{hide}; cp .gitignore fixed; reply"));
    run(&sandbox, &["--worktree"]).ok();
    assert_eq!(offered(&sandbox), ".gitignore fixed");
}

#[test]
fn a_subagents_worktree_is_no_part_of_the_commit_and_its_files_are_kept() {
    for folder in [".claude/worktrees/sub", "aside"] {
        let sandbox = with_agent(&format!(
            "git worktree add -q --detach {folder}; echo idea > {folder}/draft
             touch fixed; git add -A; reply"
        ));
        let report = run(&sandbox, &["--worktree", "--json"]).ok().json();
        assert_eq!(offered(&sandbox), "fixed");
        assert_eq!(kept(&sandbox, &report["id"], &format!("{folder}/draft")), "idea\n");
    }
}

#[test]
fn a_worktree_that_git_has_forgotten_is_moved_aside() {
    let sandbox =
        with_agent("[ $n = 1 ] && { echo 1 > half; kill -9 $PPID; } || touch fixed; reply");
    assert_eq!(run(&sandbox, &["--worktree"]).code, None);
    sandbox.sh("rm -r .git/worktrees").ok();
    run(&sandbox, &["--worktree"]).ok();
    assert_eq!(sandbox.sh("cat $LOOPHOOK_HOME/runs/*/worktree/half").ok().stdout, "1\n");
}

#[test]
fn a_snapshot_that_the_check_wrote_for_a_new_test_is_merged() {
    let check = "date +%N > tests/last-run.txt; test -f a && mkdir -p __snapshots__ \
        && { test -f __snapshots__/a.snap || cp a __snapshots__/a.snap; }";
    let fleet = Fleet::new();
    fleet.write("app/check", check);
    fleet.write("app/tests/.keep", "");
    fleet.repo("app", &["A | echo 1 > a | `sh check`"]);
    fleet.ingest().ok();
    fleet.work().ok();
    assert_eq!(fleet.changed("app"), "__snapshots__/a.snap\na");
}

#[test]
#[ignore = "needs Jest"]
fn jest_finds_the_snapshot_of_a_new_test_after_the_merge() {
    let mut fleet = Fleet::new();
    fleet.use_tools();
    fleet.write("app/package.json", "{}");
    fleet.write("app/shop.js", "exports.vat = () => 19;\n");
    fleet
        .write("app/vat.test.js", "test('vat', () => expect(require('./shop').vat()).toBe(19));\n");
    let test = "test('fee', () => expect(require('./shop').fee()).toMatchSnapshot());";
    let work = format!("echo 'exports.fee = () => 5;' >> shop.js; echo \"{test}\" > fee.test.js");
    fleet.repo("app", &[format!("A | {work} | `jest`")]);
    fleet.ingest().ok();
    fleet.work().ok();
    fleet.within("app", "git merge -q loophook/plan && jest --ci");
}

#[test]
fn a_tasks_ignored_files_outlive_its_worktree() {
    let fleet =
        Fleet::of(&["A | echo notes > .gitignore; echo idea > notes; touch a | `test -f a`"]);
    fleet.dispatch("A").ok();
    let task = &fleet.tasks()["app:A"];
    assert_eq!(task["left_out"][0], "notes");
    assert_eq!(kept(&fleet, &task["run"], "notes"), "idea\n");
}

#[test]
fn a_task_that_is_reworded_after_a_crash_keeps_its_work() {
    let crash = "echo 1 > half; kill -9 $PPID";
    let fleet = Fleet::of(&[&format!("A | {crash} | `test -f a`"), "B | touch b | `test -f b`"]);
    assert_eq!(fleet.dispatch("A").code, None);
    // This finds that A's worker has died, and makes it pending.
    fleet.dispatch("B").ok();
    fleet.within(
        "app",
        &format!("sed -i 's/{crash}/touch a/' docs/loop-plan.md; git commit -qam edit"),
    );
    fleet.work().ok();
    assert_eq!(fleet.changed("app"), "a\nb\nhalf");
}

#[test]
fn a_package_that_is_installed_in_the_checkout_reaches_the_next_merge() {
    let fleet = Fleet::new();
    fleet.write("app/.gitignore", "node_modules/\n");
    fleet.write("app/node_modules/pad/index.js", "");
    let install = "mkdir -p node_modules/new; touch node_modules/new/index.js";
    let needs = format!(
        "B | echo {{}} > package.json; {install} | `test -f node_modules/new/index.js` | A"
    );
    fleet.repo("app", &["A | touch a | `test -f a`", &needs]);
    fleet.ingest().ok();
    fleet.up(&["--no-auto-replan"]).ok();
    fleet.wait_for_status("app:B", "blocked");
    fleet.within("app", install);
    fleet.loophook(&["plan", "answer", "B", "It is installed."]).ok();
    crate::support::wait_for("the merge", || {
        ["done", "blocked"].contains(&fleet.tasks()["app:B"]["status"].as_str().unwrap())
    });
    assert_eq!(fleet.merged("app"), ["A", "B"]);
}

#[test]
fn commits_are_the_users_and_signed_as_theirs_are() {
    let sign = "ssh-keygen -qt ed25519 -N '' -f ~/key
        echo \"dev@example.com $(cat ~/key.pub)\" > ~/signers
        git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true
        git config gpg.ssh.allowedSignersFile ~/signers; git config merge.verifySignatures true";
    let who = "git log -1 --format='%an %ae %cn %ce'";
    let user = "dev dev@example.com dev dev@example.com";

    let sandbox = with_agent("touch fixed; reply");
    sandbox.sh(sign).ok();
    run(&sandbox, &["--worktree"]).ok().never_says("unsigned");
    assert_eq!(sandbox.sh(&format!("git merge -q {BRANCH} && {who}")).ok().stdout.trim(), user);

    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.within("app", sign);
    fleet.dispatch("A").ok();
    assert_eq!(fleet.within("app", &format!("git merge -q loophook/plan && {who}")), user);
}

#[test]
fn a_gpg_key_without_a_passphrase_signs() {
    let sandbox = with_agent("touch fixed; reply");
    sandbox
        .sh("gpg -q --batch --passphrase '' --quick-gen-key 'dev <dev@example.com>' ed25519")
        .ok();
    git(&sandbox, "config commit.gpgSign true");
    let output = run(&sandbox, &["--worktree"]);
    let verified = sandbox.sh(&format!("git verify-commit {BRANCH}"));
    sandbox.sh("gpgconf --kill gpg-agent");
    output.ok();
    verified.ok();
}

#[test]
fn a_key_that_needs_a_passphrase_asks_nobody() {
    let ssh = "ssh-keygen -qt ed25519 -N secret -f ~/key
        git config gpg.format ssh; git config user.signingKey ~/key";
    let gpg = "mkdir -m 700 ~/.gnupg; echo \"pinentry-program $SSH_ASKPASS\" > ~/.gnupg/gpg-agent.conf
        gpg -q --batch --pinentry-mode loopback --passphrase secret --quick-gen-key dev@example.com ed25519
        gpgconf --kill gpg-agent";
    for key in [ssh, gpg] {
        let mut sandbox = with_agent("touch fixed; reply");
        let dialog = sandbox.write(sandbox.bin.join("dialog"), "#!/bin/sh\ntouch ~/asked\n");
        sandbox.set_env("SSH_ASKPASS", dialog.display());
        sandbox.set_env("DISPLAY", ":9");
        sandbox.sh(&format!("{key}; git config commit.gpgSign true")).ok();
        let output = run(&sandbox, &["--worktree"]);
        sandbox.sh("gpgconf --kill gpg-agent");
        output.ok();
        sandbox.loophook(&["summary"]).says("is unsigned");
        assert_eq!(
            git(&sandbox, &format!("log -1 --format='%ae %G?' {BRANCH}")),
            "dev@example.com N"
        );
        assert!(!sandbox.home.join("asked").exists());
    }
}

#[test]
fn work_is_delivered_for_a_user_whom_git_does_not_know() {
    let sandbox = with_agent("touch fixed; reply");
    sandbox.sh("rm ~/.gitconfig").ok();
    run(&sandbox, &["--worktree"]).ok();
    assert_eq!(git(&sandbox, &format!("log -1 --format=%ae {BRANCH}")), "loophook@localhost");
}
