//! The dashboard's server: who may ask, what it says of runs, and how it starts and stops.

use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::support::{Dashboard, Sandbox, Session, TAP, binary, wait_for};

fn address_of(session: &Session) -> String {
    format!("/api/runs/{}", session.status()["id"].as_str().unwrap())
}

fn counts(pending: u32, running: u32, done: u32, blocked: u32) -> Value {
    json!({ "pending": pending, "running": running, "done": done, "blocked": blocked })
}

#[test]
fn a_foreign_host_or_origin_is_refused() {
    let sandbox = Sandbox::new();
    let dashboard = Dashboard::of(&sandbox);
    let own = format!("http://127.0.0.1:{}", dashboard.port);
    let token = format!("Bearer {}", dashboard.token());
    for (header, value, status) in [
        ("Host", "LocalHost:9000", 200),
        ("Host", "example.com", 403),
        ("Host", "127.0.0.1.example.com", 403),
        ("Host", "example.com@localhost", 403),
        ("Host", "", 403),
        ("Origin", &own, 200),
        ("Origin", "http://127.0.0.1:1", 403),
        ("Origin", "https://example.com", 403),
        ("Origin", "null", 403),
    ] {
        for path in ["/", "/api/overview"] {
            let headers = [(header, value), ("Authorization", &token)];
            let response = dashboard.send(&format!("GET {path}"), &headers, "");
            assert_eq!(response.status, status, "{header}: {value}");
            assert!(response.headers["content-security-policy"].starts_with("default-src 'none'"));
        }
    }
}

#[test]
fn a_change_needs_the_token_which_no_page_gives_away() {
    let sandbox = Sandbox::new();
    let (session, dashboard) = (sandbox.armed("false", &[]), Dashboard::of(&sandbox));
    let disarm = json!({ "action": "disarm", "run": session.status()["id"] });
    let post = |headers: &[_]| dashboard.send("POST /api/actions", headers, &disarm.to_string());
    let token = format!("Bearer {}", dashboard.token());
    post(&[]).is(401);
    post(&[("Authorization", "Bearer ")]).is(401);
    post(&[("Authorization", &token[..token.len() - 1])]).is(401);
    post(&[("Authorization", &token), ("Origin", "https://example.com")]).is(403);
    dashboard.get("/api/actions").is(405);
    for path in ["/", "/api/overview", &address_of(&session)] {
        assert!(!dashboard.get(path).is(200).body.contains(dashboard.token()));
    }
    assert_eq!(sandbox.sh("ls -ld $LOOPHOOK_HOME/dashboard").stdout[..10], *"drwx------");
    session.is("armed", 0);

    dashboard.act(&disarm).is(200);
    session.is("disarmed", 0).reports("a person disarmed it");
    assert!(dashboard.act(&disarm).is(409).body.contains("already ended"));
}

#[test]
fn nothing_outside_a_runs_folder_is_served() {
    let sandbox = Sandbox::new();
    let (session, dashboard) = (sandbox.armed("echo mine; false", &[]), Dashboard::of(&sandbox));
    let (run, folder) = (address_of(&session), session.folder());
    let log = format!("{run}/log/0/0");
    assert_eq!(dashboard.get(&log).is(200).body, "mine\n");
    let private = sandbox.write("private", "SECRET");
    let is_kept = |path: &str| {
        let response = dashboard.get(path);
        assert!(response.status >= 400 && !response.body.contains("SECRET"), "{path}");
    };
    is_kept("/../../project/private");
    is_kept("/api/runs/..%2F..%2F..%2Fproject%2Fprivate");
    is_kept(&format!("{run}/log/0/..%2F..%2Fprivate"));
    is_kept(&format!("{run}/log/7/0"));

    sandbox.sh(&format!("ln -sf {} {}/pass-0.log", private.display(), folder.display())).ok();
    is_kept(&log);
    let journal = folder.join("journal.jsonl");
    sandbox
        .write(&journal, sandbox.read(&journal).replace("pass-0.log", private.to_str().unwrap()));
    is_kept(&log);
}

#[test]
fn a_run_is_followed_from_arming_to_its_summary() {
    let sandbox = Sandbox::new();
    let dashboard = Dashboard::of(&sandbox);
    let mut events = dashboard.events();
    events.next().unwrap();
    sandbox.results("!a b !c");
    let session = sandbox.armed(TAP, &["goal=Réparer 任务"]);
    events.next().unwrap();
    let overview = dashboard.shows("/repos/0/workers/0/role", "maker");
    assert_eq!(overview["repos"][0]["workers"][0]["title"], "Réparer 任务");
    assert_eq!(overview["repos"][0]["counts"], counts(0, 1, 0, 0));

    sandbox.results("a !b !c");
    session.stop();
    session.run(&["sign", "add", "--failed", "b broke", "--avoid", "haste"]).ok();
    sandbox.results("a b c");
    session.stop();
    assert_eq!(dashboard.shows("/totals/done", 1)["repos"][0]["counts"], counts(0, 0, 1, 0));

    let address = address_of(&session);
    let run = dashboard.get(&address).json();
    let passes = run["timeline"].as_array().unwrap().iter().map(|moment| &moment["pass"]);
    let told = passes.filter(|pass| pass.is_object()).map(|pass| {
        json!([pass["score"]["points"], pass["fixed"]["first"], pass["broken"]["first"]])
    });
    let expected = json!([[1.0, [], []], [1.0, ["a"], ["b"]], [3.0, ["b", "c"], []]]);
    assert_eq!(Value::from_iter(told), expected);
    assert!(run["signs"][0]["text"].as_str().unwrap().ends_with("Avoid: haste"));
    assert_eq!(run["summary"][0], json!({ "tag": "h2", "children": ["adhoc: passed"] }));
    let diff = dashboard.get(&format!("{address}/diff/0/1")).is(200).body;
    assert!(diff.contains("\n-not ok 1 - a\n-ok 2 - b\n+ok 1 - a\n+not ok 2 - b\n"), "{diff}");
}

#[test]
fn the_guards_findings_are_shown_until_and_after_they_are_undone() {
    let sandbox = Sandbox::new();
    sandbox.write("rules", "strict");
    sandbox.commit();
    let session = sandbox.armed("test -f done", &["protect=[rules]"]);
    let dashboard = Dashboard::of(&sandbox);
    let finding_after = |edit: &str| {
        sandbox.sh(edit).ok();
        session.stop();
        let finding = &dashboard.get(&address_of(&session)).json()["findings"][0];
        json!([finding["path"], finding["standing"]])
    };
    assert_eq!(finding_after("echo lax > rules; touch done"), json!(["rules", "blocking"]));
    assert_eq!(finding_after("git checkout rules"), json!(["rules", "undone"]));
}

#[test]
fn a_hidden_check_is_withheld_while_its_run_is_live() {
    let sandbox = Sandbox::new();
    sandbox.write("../held-out", "1..2\nok 1 - a\nnot ok 2 - SECRET\n");
    let checks = json!([
        { "name": "open", "command": "echo plain; false" },
        { "name": "held-out", "command": "cat ../held-out; false", "hidden": true },
    ]);
    let session = sandbox.session("s");
    session.run(&["arm", "--goal", "Both", "--set", &format!("checks={checks}")]).ok();
    session.stop();
    let (dashboard, run) = (Dashboard::of(&sandbox), address_of(&session));
    let repo =
        format!("/api/repos/{}", dashboard.get(&run).json()["repo"]["key"].as_str().unwrap());
    let log = format!("{run}/log/1/1");
    for path in ["/api/overview", &repo, &run, &log] {
        assert!(!dashboard.get(path).body.contains("SECRET"), "{path}");
    }
    assert!(!dashboard.get(&run).body.contains("points"));
    assert_eq!(dashboard.get(&format!("{run}/log/1/0")).body, "plain\n");

    session.run(&["disarm"]).ok();
    assert!(dashboard.get(&log).is(200).body.contains("SECRET"));
    assert!(dashboard.get(&run).body.contains("points"));
}

#[test]
fn a_long_log_keeps_its_end() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("yes 任务 | head -100000; echo the end; false", &[]);
    let log = Dashboard::of(&sandbox).get(&format!("{}/log/0/0", address_of(&session))).body;
    assert!(log.starts_with("[The start is left out.") && log.ends_with("任务\nthe end\n"));
    assert!(log.len() < 530_000 && !log.contains('\u{fffd}'));
}

#[test]
fn a_failed_run_needs_a_person_until_one_speaks() {
    let sandbox = Sandbox::new();
    let (session, dashboard) = (sandbox.armed("false", &[]), Dashboard::of(&sandbox));
    session.run(&["block", "Which currency?"]);
    let overview = dashboard.shows("/needs/0/standing", "blocked");
    assert!(overview["needs"][0]["question"].as_str().unwrap().contains("Which currency?"));
    assert_eq!(overview["repos"][0]["counts"], counts(0, 0, 0, 1));
    session.prompt("Euros.");
    dashboard.shows("/totals/needs", 0);
}

#[test]
fn a_vanished_session_shows_as_dead() {
    let sandbox = Sandbox::new();
    let (session, dashboard) = (sandbox.armed("false", &[]), Dashboard::of(&sandbox));
    dashboard.shows("/totals/running", 1);
    // `timeout` is the host here, and is gone once its hook has answered.
    sandbox.write("../stop.json", session.payload("Stop", json!({})));
    sandbox.sh("timeout 100 loophook hook < ../stop.json").ok();
    let overview = dashboard.shows("/needs/0/standing", "dead");
    assert_eq!(overview["repos"][0]["counts"], counts(0, 0, 0, 1));
    assert_eq!(overview["repos"][0]["workers"], json!([]));
}

#[test]
fn a_killed_runner_shows_as_dead() {
    let sandbox = Sandbox::new();
    let provider =
        "[providers.slow]\nprogram = 'agent'\ndialect = 'json'\nfields = { reply = '/r' }";
    sandbox.write(sandbox.state.join("providers.toml"), provider);
    sandbox.write(
        sandbox.bin.join("agent"),
        "#!/bin/sh\ntouch ~/begun\nwhile test -d \"$HOME\"; do sleep 1; done",
    );
    let dashboard = Dashboard::of(&sandbox);
    let mut command = sandbox.command(binary());
    command.args(["run", "--check", "false", "--provider", "slow"]);
    let mut runner = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_for("the agent", || sandbox.home.join("begun").exists());
    dashboard.shows("/totals/running", 1);
    let _ = (runner.kill(), runner.wait());
    let overview = dashboard.shows("/needs/0/standing", "dead");
    assert!(overview["needs"][0]["question"].as_str().unwrap().contains("run --continue"));
}

#[test]
fn an_arming_that_was_cut_short_shows_as_dead() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["arm", "--session", "s", "--check", "kill -9 $PPID"]);
    let overview = Dashboard::of(&sandbox).shows("/needs/0/standing", "dead");
    assert!(overview["needs"][0]["question"].as_str().unwrap().contains("cut short"));
}

#[test]
fn a_damaged_journal_is_named_and_hides_no_other_run() {
    let sandbox = Sandbox::new();
    sandbox.armed("false", &[]);
    let damaged = sandbox.write(sandbox.state.join("runs/1/journal.jsonl"), "{");
    let dashboard = Dashboard::of(&sandbox);
    let overview = dashboard.shows("/totals/running", 1);
    assert!(overview["problems"][0].as_str().unwrap().contains("runs/1/journal.jsonl:1"));
    std::fs::remove_file(damaged).unwrap();
    dashboard.shows("/problems", json!([]));
}

#[test]
fn a_taken_port_gives_way_to_another_which_is_remembered() {
    let sandbox = Sandbox::new();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let wanted = taken.local_addr().unwrap().port();
    let first = Dashboard::on(&sandbox, wanted);
    first.get("/").is(200);
    assert_ne!(first.port, wanted);
    sandbox.loophook(&["dashboard"]).ok().says(&first.url).says("running already");
    let url = first.url.clone();
    drop(first);
    assert_eq!(Dashboard::on(&sandbox, wanted).url, url);
}

#[test]
fn down_ends_a_dashboard_in_the_background_and_spares_one_in_a_terminal() {
    let sandbox = Sandbox::new();
    let started = sandbox.loophook(&["dashboard", "--detach", "--port", "0", "--json"]).ok().json();
    Dashboard::announced_in(started["url"].as_str().unwrap()).get("/").is(200);
    sandbox.loophook(&["down"]).ok().says("Dashboard stopped");
    let state = sandbox.sh(&format!("ps -o stat= -p {}", started["pid"])).stdout;
    assert!(state.trim().is_empty() || state.trim().starts_with('Z'), "{state}");

    let attended = Dashboard::of(&sandbox);
    sandbox.loophook(&["down"]).ok().never_says("Dashboard");
    attended.get("/").is(200);
}

#[test]
fn a_dashboard_ends_with_its_state_folder() {
    let sandbox = Sandbox::new();
    let dashboard = Dashboard::of(&sandbox);
    dashboard.get("/").is(200);
    drop(sandbox);
    wait_for("its end", || TcpStream::connect(("127.0.0.1", dashboard.port)).is_err());
}

#[test]
fn reading_any_data_needs_the_token() {
    let sandbox = Sandbox::new();
    let (session, dashboard) = (sandbox.armed("false", &[]), Dashboard::of(&sandbox));
    let run = address_of(&session);
    let (log, diff) = (format!("{run}/log/0/0"), format!("{run}/diff/0/0"));
    for path in [&run, &log, &diff, "/api/overview", "/api/repos/a", "/api/events?token="] {
        dashboard.send(&format!("GET {path}"), &[], "").is(401);
    }
    dashboard.send("GET /", &[], "").is(200);
}
