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

#[test]
fn a_suite_that_the_detected_command_leaves_out_is_named() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.loophook(&["doctor"]).ok().says("no test command was found");
    sandbox.write("api/go.mod", "module api\n");
    sandbox.write("web/package.json", r#"{"scripts": {"test": "jest"}}"#);
    let arm = || sandbox.session("s").run(&["arm", "test-until-green"]);
    arm().exits(1).says("`cd api && go test -v ./...`").says("`cd web && npm test`");

    sandbox.write("composer.json", r#"{"scripts": {"test": "phpunit"}}"#);
    sandbox.write("../bin/composer", "#!/bin/sh\nexit 1\n");
    let line = "chmod +x ../bin/composer; PATH=$PWD/../bin:$PATH loophook arm test-until-green --session s";
    sandbox.sh(line).ok().says("`cd web && npm test` too, which this run does not check");
}
