//! What the hook lets the agent do with no prompt: try single tests, and declare or block.

use serde_json::json;

use crate::support::{Reply, Sandbox, Session};

/// A project in which these programs pass, whatever their arguments.
fn project(programs: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for program in programs.split(' ') {
        sandbox.write(sandbox.bin.join(program), "#!/bin/sh\necho '1 passed in 0.01s'\n");
    }
    sandbox.write("tests/test_a.py", "def test_a():\n    assert 1\n");
    sandbox.commit();
    sandbox
}

fn decision(reply: &Reply) -> &str {
    reply.0["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or_default()
}

/// Each row is `yes` or `no`, and a line. It is tried in a session, and as under `loophook run`.
#[track_caller]
fn expect(session: &Session, table: &str) {
    let mut wrong = Vec::new();
    for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (expected, line) = row.split_once(' ').unwrap();
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": line } });
        let mut at_night = session.sandbox.command("loophook");
        at_night.arg("hook").env("LOOPHOOK_SESSION", &session.id);
        let payload = session.payload("PreToolUse", call);
        let at_night = Reply::of(crate::support::Output::of(&mut at_night, payload.as_bytes()));
        for reply in [session.shell(line), at_night] {
            if (decision(&reply) == "allow") != (expected == "yes") {
                wrong.push(row);
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn pytest_may_be_given_tests_of_the_project_and_nothing_else() {
    let sandbox = project("pytest");
    sandbox.sh("ln -s ~ out").ok();
    expect(
        &sandbox.armed("CI=1 pytest -p cov -q tests", &[]),
        r#"
        yes pytest tests/test_a.py
        yes CI=1 pytest -p cov tests/test_a.py::test_a[1] -xvs 2>&1 | tail -n 30
        yes python -m pytest -k "a and not b" --tb=short && pytest tests/test_new.py
        yes cd tests && pytest test_a.py
        no pytest -p evil
        no CI=1 pytest -p evil
        no pytest -qp evil
        no pytest -c other.ini
        no pytest -o addopts=-pevil
        no pytest --basetemp tests
        no pytest --junitxml=report.xml
        no pytest --pyargs pip
        no pytest @arguments
        no pytest -k @arguments
        no pytest ../home
        no pytest out/test_b.py
        no pytest .venv/bin/tool.py
        no cd .. && pytest
        no PYTEST_PLUGINS=evil pytest
        no pytest $(id)
        no pytest tests > log
        no pytest tests; id
        no pytest tests && id
        no pytest tests | sh
        no ./pytest tests
        no go test ./...
        "#,
    );
}

#[test]
fn a_runner_is_known_behind_a_script_and_in_its_own_folder() {
    let sandbox = project("npm make");
    sandbox.write(
        "web/package.json",
        r#"{"scripts": {"test": "tsc && jest --config own.js", "ship": "sh ship"}}"#,
    );
    sandbox.write("web/node_modules/.bin/jest", "");
    sandbox.write("Makefile", "test:\n\tpytest\n");
    sandbox.write(sandbox.bin.join("make"), "#!/bin/sh\necho pytest; echo '1 passed in 0.01s'\n");
    expect(
        &sandbox.armed("(cd web && npm test) && make test", &[]),
        r#"
        yes cd web && npm test -- a.test.js -t 'adds two'
        yes cd web && npm test a.test.js
        yes cd web && npx jest a.test.js
        yes cd web && npx jest --config own.js a.test.js
        no cd web && npx jest --config evil.js a.test.js
        yes pytest tests/test_a.py
        no npx jest a.test.js
        no npm test -- a.test.js
        no cd web && npm test --script-shell=./evil
        no cd web && npm test -- --globalSetup ./evil.js
        no cd web && npm test -- -u
        no cd web && npm run ship
        no make test ship
        "#,
    );
}

#[test]
fn compilers_and_importers_get_no_program_of_the_agents_choosing() {
    let sandbox = project("go cargo python3 mvn");
    expect(
        &sandbox.armed("go test ./...; cargo test --all; python3 -m unittest; mvn verify", &[]),
        r#"
        yes go test ./tests/... -run "^TestAdd$" -count=1 -v
        yes cargo test -p calc --lib adds -- --exact --nocapture
        yes python3 -m unittest -v tests.test_a
        yes mvn -q test -Dtest=CalcTest#adds
        no go test -exec ./evil ./...
        no go test -toolexec=./evil
        no go test example.com/other
        no cargo test --config build.rustc=./evil
        no cargo test --manifest-path ../Cargo.toml
        no cargo test -- --logfile log
        no python3 -m unittest os.abort
        no mvn test deploy
        no mvn -Dtest deploy
        "#,
    );
}

#[test]
fn a_script_of_the_project_is_no_test() {
    let sandbox = project("python3 pytest node bats");
    for file in
        ["scripts/release.py", "scripts/release.js", "scripts/ship.sh", "a.test.js", "a.bats"]
    {
        sandbox.write(file, "");
    }
    expect(
        &sandbox.armed("python3 -m unittest; pytest; node --test; bats .", &[]),
        r#"
        yes python3 -m unittest tests tests/test_a.py tests.test_a.Calc tests.test_a.Calc.test_add
        yes node --test a.test.js
        yes bats a.bats tests
        no python3 -m unittest scripts.release.main
        no python3 -m unittest scripts.release
        no python3 -m unittest scripts/release.py
        no python3 -m unittest tests.test_a.os.abort
        no python3 -m unittest tests.test_a.main
        no pytest scripts/release.py
        no cd a.bats; pytest scripts/release.py
        no node --test scripts/release.js
        no node --test 'scripts/*.js'
        no bats scripts/ship.sh
        "#,
    );
}

#[test]
fn several_checks_may_share_a_line_with_a_look_at_what_has_changed() {
    let sandbox = project("make pnpm");
    let session = sandbox.session("s1");
    let checks = "checks=[{name: a, command: make test}, {name: b, command: make lint}, \
                  {name: c, command: pnpm run typecheck}, {name: d, command: pnpm run publish}, \
                  {name: e, command: make secret, hidden: true}]";
    session.run(&["arm", "--set", checks]).ok();
    expect(
        &session,
        r#"
        yes make test lint
        yes make test 2>&1 | tail -20; pnpm typecheck | grep -E 'error|;'; git status --short
        yes make lint && echo ok && git diff --stat
        no git status
        no make test ship
        no make test secret
        no pnpm publish
        no make test; git diff --output=file
        no make test; git diff --no-index a b
        no make test | grep -r secret
        no make test | grep -f list
        no make test | grep a ../file
        no make test; echo $(id)
        no make test; echo a > file
        no make test;id
        no cd tests && make test
        no make test && cd tests; git status
        "#,
    );
}

#[test]
fn the_runner_of_a_hidden_check_is_not_allowed() {
    let sandbox = project("pytest");
    let session = sandbox.session("s1");
    let checks = "checks=[{name: a, command: test -f a}, {name: b, command: pytest, hidden: true}]";
    session.run(&["arm", "--set", checks]).ok();
    expect(&session, "no pytest tests/test_a.py");
}

fn log(session: &Session) -> String {
    session.run(&["log", "--json"]).ok().stdout
}

#[test]
fn the_hook_records_a_reason_as_text_and_nothing_in_it_runs() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    for (line, reason) in [
        (
            r#"loophook declare "`git push` and $(touch a)" 2>&1 | tail -3"#,
            "`git push` and $(touch a)",
        ),
        (
            r#"cd . && loophook declare "it's one \` and `it's $5"; echo ok"#,
            "it's one ` and `it's $5",
        ),
        (
            "loophook declare \"$(cat <<'EOF'\nIt's `touch a`; (so)\nEOF\n)\"",
            "It's `touch a`; (so)",
        ),
    ] {
        let reply = session.shell(line).tells_model("has run `loophook declare` for you. Its");
        assert_eq!(decision(&reply), "allow");
        let replaced = reply.0["hookSpecificOutput"]["updatedInput"]["command"].as_str().unwrap();
        assert_eq!(sandbox.sh(replaced).ok().stderr, "");
        assert!(log(&session).contains(&json!(reason).to_string()), "{line}\n{}", log(&session));
    }
    assert!(!sandbox.exists("a"));
    for line in ["make && loophook block why", "loophook block why; make", "loophook block -h"] {
        session.shell(line).is_silent();
    }
    session.shell("loophook block why && git push").asks();
    session.shell("loophook block ''").tells_model("It failed");
    session.is("armed", 0);
}

#[test]
fn a_block_that_arrives_twice_is_run_once() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    let line = "loophook block \"May I `git push`?\"";
    let call =
        json!({ "tool_name": "Bash", "tool_use_id": "1", "tool_input": { "command": line } });
    session.send_by("project", "PreToolUse", call.clone()).shows_user("blocked");
    let again = session.send_by("skill:green", "PreToolUse", call).never_says("failed");
    assert_eq!(decision(&again), "allow");
    session.is("blocked", 0).reports("git push");
}

#[test]
fn a_checker_that_the_runner_launched_cannot_end_the_run() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": "loophook block why" } });
    sandbox.write("../call", session.payload("PreToolUse", call));
    sandbox.sh("LOOPHOOK_SESSION=s1 loophook hook < ../call").ok().never_says("allow");
    session.is("armed", 0);
    sandbox.sh("LOOPHOOK_SESSION=s1 loophook hook --route maker < ../call").ok();
    session.is("blocked", 0);
}

#[test]
fn a_skills_own_hook_arms_that_loop_and_no_other() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "green", "--check", "false"]).ok();
    let session = sandbox.session("s1");
    let send = |route, line: &str| {
        let call = json!({ "tool_name": "Bash", "tool_input": { "command": line } });
        session.send_by(route, "PreToolUse", call)
    };
    send("skill:other", "loophook arm green").is_silent();
    send("skill:green", "loophook arm green --check true").is_silent();
    send("skill:green", "loophook arm green --request \"Add `mul`\"").tells_model("Add `mul`");
    session.is("armed", 0).run(&["block", "why"]).ok();
    send("skill:green", "loophook arm green").asks();
}

/// An administrator's files lie at a fixed place, so the test mounts its own `/etc` over the real one.
#[test]
#[ignore = "needs user namespaces"]
#[cfg(target_os = "linux")]
fn doctor_names_the_managed_settings_that_stop_a_loop() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--project"]).ok();
    let doctor = |settings: serde_json::Value| {
        sandbox.write("../etc/claude-code/managed-settings.d/50-team.json", settings.to_string());
        sandbox.sh(
            "unshare --map-root-user --mount sh -c 'mount --bind ../etc /etc && loophook doctor'",
        )
    };
    sandbox
        .write("../etc/claude-code/managed-settings.json", r#"{"allowManagedHooksOnly": false}"#);
    doctor(json!({ "strictPluginOnlyCustomization": ["mcp"], "sandbox": { "enabled": true } }))
        .ok();
    for (key, value) in [
        ("allowManagedHooksOnly", json!(true)),
        ("strictPluginOnlyCustomization", json!(true)),
        ("strictPluginOnlyCustomization", json!(["hooks"])),
        ("allowManagedPermissionRulesOnly", json!(true)),
    ] {
        doctor(json!({ key: value })).exits(1).says(&format!("50-team.json: `{key}`"));
    }
    doctor(json!({ "sandbox": { "enabled": true, "allowUnsandboxedCommands": false } }))
        .exits(1)
        .says("50-team.json has `allowUnsandboxedCommands: false`");
    sandbox.loophook(&["install", "--global"]).ok();
    doctor(json!({ "sandbox": { "enabled": true, "allowUnsandboxedCommands": false } })).ok();
}
