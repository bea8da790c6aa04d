//! The checks of the ready loops: `loophook ci` and `loophook review`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Model, Sandbox, installed, say};

/// A project whose HEAD is on its remote, with a `gh` that prints the files beside it.
fn pushed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("code", "one");
    sandbox.commit();
    sandbox.sh("git init -q --bare ../remote && git remote add origin ../remote").ok();
    sandbox.sh("git push -q origin main").ok();
    let gh = r#"#!/bin/bash
case "$3" in
  *actions/runs?head_sha=$(git rev-parse HEAD)*) cat "$0.runs" ;;
  */commits/$(git rev-parse HEAD)/check-runs*) cat "$0.checks" ;;
  */commits/$(git rev-parse HEAD)/status*) cat "$0.statuses" ;;
  *) exit 1 ;;
esac"#;
    sandbox.write(sandbox.bin.join("gh"), gh);
    sandbox
}

/// A page for each conclusion, as `gh api --paginate` prints them.
fn answer(sandbox: &Sandbox, [runs, checks, statuses]: [&[&str]; 3]) {
    for (file, list, [name, key], conclusions) in [
        ("gh.runs", "workflow_runs", ["name", "conclusion"], runs),
        ("gh.checks", "check_runs", ["name", "conclusion"], checks),
        ("gh.statuses", "statuses", ["context", "state"], statuses),
    ] {
        let page = |conclusion: &&str| {
            let conclusion = Some(conclusion).filter(|conclusion| !conclusion.is_empty());
            json!({ list: [{ name: list, key: conclusion }] }).to_string()
        };
        sandbox.write(sandbox.bin.join(file), conclusions.iter().map(page).collect::<String>());
    }
}

#[test]
fn ci_is_green_only_when_a_check_passed_and_none_is_failed_or_pending() {
    let sandbox = pushed();
    let cases: [([&[&str]; 3], i32, &str); 8] = [
        ([&["success", "cancelled"], &["success", "skipped"], &["success"]], 0, "CI_PASSED=2"),
        ([&["failure"], &["success", "failure"], &[]], 1, "CI_FAILED=1"),
        ([&[], &["success"], &["error"]], 1, "CI failed: statuses"),
        ([&["startup_failure"], &["success"], &[]], 1, "CI failed: workflow_runs"),
        ([&[""], &["success"], &[]], 1, "CI has not finished"),
        ([&[], &["success", ""], &["pending"]], 1, "CI_PENDING=2"),
        ([&[], &["skipped", "neutral"], &[]], 1, "no check has passed"),
        ([&[], &[], &[]], 1, "no check has passed"),
    ];
    for (lists, code, said) in cases {
        answer(&sandbox, lists);
        sandbox.loophook(&["ci"]).exits(code).says(said);
    }
}

#[test]
fn work_that_ci_has_not_seen_is_never_green() {
    let sandbox = pushed();
    answer(&sandbox, [&[], &["success"], &[]]);
    sandbox.write("code", "two");
    sandbox.loophook(&["ci"]).exits(1).says("has not seen the changes to code");
    sandbox.write("LOOP.md", "Goal: green");
    sandbox.commit();
    sandbox.loophook(&["ci"]).exits(1).says("push it");
    sandbox.sh("git push -q origin main && echo '## Open' >> LOOP.md").ok();
    sandbox.loophook(&["ci"]).ok();
}

#[test]
fn another_app_s_check_is_not_green_while_a_workflow_may_start() {
    let sandbox = pushed();
    sandbox.write(".github/workflows/ci.yml", "on: [push]\n");
    sandbox.commit();
    sandbox.sh("git push -q origin main").ok();
    answer(&sandbox, [&[], &["success"], &[]]);
    sandbox.loophook(&["ci"]).exits(1).says("no workflow has started");
    sandbox.loophook(&["ci", "--wait", "1s"]).exits(1).says("no workflow has started");
    answer(&sandbox, [&["success"], &["success"], &[]]);
    sandbox.loophook(&["ci"]).ok();

    // A filter on paths kept the workflow from starting, ten minutes ago.
    sandbox.commit();
    sandbox.sh("GIT_COMMITTER_DATE=$(date -Rd '-10 min') git push -q origin main").ok();
    answer(&sandbox, [&[], &["success"], &[]]);
    sandbox.loophook(&["ci"]).ok();
}

#[test]
fn the_newest_run_of_a_workflow_decides() {
    let sandbox = pushed();
    answer(&sandbox, [&[], &[], &[]]);
    for (older, newer, event, code) in [
        ("cancelled", "success", "push", 0),
        ("cancelled", "success", "pull_request", 0),
        ("failure", "success", "push", 0),
        ("failure", "success", "pull_request", 1),
        ("success", "cancelled", "push", 1),
    ] {
        let both = [(2, newer, event), (1, older, "push")];
        let runs = both.map(|(id, end, event)| {
            json!({"id": id, "workflow_id": 7, "event": event, "conclusion": end, "check_suite_id": id})
        });
        let jobs = both.map(
            |(id, end, _)| json!({"name": "build", "conclusion": end, "check_suite": {"id": id}}),
        );
        sandbox.write("../bin/gh.runs", json!({ "workflow_runs": runs }).to_string());
        sandbox.write("../bin/gh.checks", json!({ "check_runs": jobs }).to_string());
        sandbox.loophook(&["ci"]).exits(code);
    }
}

#[test]
fn a_branch_pushed_from_a_shallow_clone_is_seen() {
    let sandbox = pushed();
    answer(&sandbox, [&[], &["success"], &[]]);
    sandbox.sh("git clone -q --depth 1 -b main file://$PWD/../remote ../shallow").ok();
    let ci_after = |step| sandbox.sh(&format!("cd ../shallow && {step} && loophook ci"));
    ci_after("git switch -qc fix && git commit -qm a --allow-empty").exits(1).says("push it");
    ci_after("git push -qu origin HEAD").ok();
    ci_after("git commit -qm b --allow-empty").exits(1).says("push it");
}

#[test]
fn a_fork_and_its_upstream_are_both_asked() {
    let sandbox = pushed();
    sandbox.sh("git remote set-url origin git@github.com:me/fork.git").ok();
    sandbox.sh("git remote add upstream https://github.com/acme/billing").ok();
    let unknown = "echo 'gh: No commit found (HTTP 422)' >&2; exit 1";
    let failed = r#"echo '{"check_runs": [{"name": "pr", "conclusion": "failure"}]}'"#;
    for (upstream, code) in [("echo {}", 0), (unknown, 0), (failed, 1), ("exit 1", 127)] {
        let gh = format!(
            r#"#!/bin/bash
case "$3" in
  repos/me/fork/*/check-runs*) echo '{{"check_runs": [{{"conclusion": "success"}}]}}' ;;
  repos/{{owner}}/*/check-runs*) {upstream} ;;
  *) echo {{}} ;;
esac"#
        );
        sandbox.write("../bin/gh", gh);
        sandbox.loophook(&["ci"]).exits(code);
    }
}

#[test]
fn ci_until_green_passes_on_the_pushed_fix_and_is_broken_without_a_login() {
    let sandbox = pushed();
    sandbox.loophook(&["install", "--project"]).ok();
    let state = || sandbox.loophook(&["status", "--json"]).json()["runs"][0]["state"].clone();
    let arm = || sandbox.loophook(&["arm", "ci-until-green", "--session", "s"]);
    answer(&sandbox, [&[], &["failure"], &[]]);
    arm().ok().says("CI failed: check_runs");
    answer(&sandbox, [&[], &["success"], &[]]);
    for step in ["echo two > code", "git commit -qam fix"] {
        sandbox.sh(&format!("{step} && loophook check")).exits(1).says("CI has not seen");
    }
    sandbox.sh("git push -q origin main && loophook check").ok().never_says("flaky");
    assert_eq!(state(), "passed");

    sandbox.write(sandbox.bin.join("gh"), "#!/bin/sh\necho 'run: gh auth login' >&2; exit 4");
    sandbox.loophook(&["ci"]).exits(127).says("gh auth login");
    arm().ok();
    sandbox.sh("loophook check; loophook check").exits(1).says("gh auth login");
    assert_eq!(state(), "broken");
}

#[test]
#[ignore = "needs gh"]
fn the_real_gh_is_asked_about_head_until_its_jobs_finish() {
    let mut sandbox = pushed();
    std::fs::remove_file(sandbox.bin.join("gh")).unwrap();
    std::os::unix::fs::symlink(installed("gh"), sandbox.bin.join("gh")).unwrap();
    let socket = sandbox.root.join("api");
    let config = format!("version: 1\nhttp_unix_socket: {}\n", socket.display());
    sandbox.write(sandbox.home.join(".config/gh/config.yml"), config);
    sandbox.set_env("GH_TOKEN", "dummy");
    sandbox.sh("git remote set-url origin https://github.com/acme/billing").ok();

    let (listener, asked) = (UnixListener::bind(socket).unwrap(), Arc::new(Mutex::new(Vec::new())));
    let log = Arc::clone(&asked);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let mut asked = log.lock().unwrap();
            let mut body = json!({});
            if head[0].contains("/check-runs") {
                asked.push(head[0].clone());
                let conclusion = if asked.len() == 1 { Value::Null } else { "success".into() };
                body = json!({"check_runs": [{"name": "test", "conclusion": conclusion}]});
            }
            let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close";
            write!(stream, "{head}\r\n\r\n{body}").unwrap();
        }
    });
    sandbox.loophook(&["ci", "--wait", "2m"]).ok().says("CI_PASSED=1");
    let head = sandbox.sh("git rev-parse HEAD").stdout;
    let path = format!("/repos/acme/billing/commits/{}/check-runs", head.trim());
    assert_eq!(asked.lock().unwrap().iter().filter(|line| line.contains(&path)).count(), 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn review_until_clean_passes_once_nothing_serious_is_new() {
    let mut sandbox = Sandbox::new();
    sandbox.write("old.py", "import os\n");
    sandbox.commit();
    sandbox.write("rate.py", "RATE = 1 / 0\n");
    let old = "FINDING: critical | old.py:1 | an old sin\nFINDING: low | rate.py:1 | a nit";
    let model = Model::new([
        say(format!(
            "{old}\nFINDING: high | rate.py:1 | by zero\nCOUNTS: critical=1 high=1 medium=0 low=1"
        )),
        say("Looks good to me."),
        say(format!("{old}\nCOUNTS: critical=1 high=0 medium=0 low=1")),
    ]);
    sandbox.use_tools();
    sandbox.use_model(&model);
    sandbox.loophook(&["install", "--project"]).ok();

    let brief = sandbox.loophook(&["arm", "review-until-clean", "--session", "s"]).ok();
    brief.says("by zero").never_says("a nit").never_says("an old sin");
    assert!(model.heard().contains("+RATE = 1 / 0"));
    sandbox.loophook(&["review"]).exits(1).says("SERIOUS_NEW=1");
    assert_eq!(model.requests().len(), 1, "the same change was reviewed twice");

    sandbox.write("rate.py", "RATE = 1\n");
    sandbox.loophook(&["check"]).exits(1).says("no COUNTS line");
    sandbox.loophook(&["check"]).ok().says("passed");
}
