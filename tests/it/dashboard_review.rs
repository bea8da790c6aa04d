//! The dashboard says of a run what its summary says, and takes a person's verdict.

use serde_json::{Value, json};

use crate::support::fleet::Fleet;
use crate::support::{Browser, Dashboard, Sandbox, Session, TAP};
use crate::verdicts::project;

const CHECK: &str = "python3 -B -m unittest -v";
const NEW_GREETING: &str = "sed -i.old s/hello/hi/ calc.py test_calc.py; rm *.old";
const GREET_AND_ADD_BADLY: &str = "s hello hi calc.py; s hello hi test_calc.py; s + - calc.py";

/// Where a run's JSON has the trees from its base to its last pass.
const JUDGED: &str = "/review/files/trees";

struct Page {
    dashboard: Dashboard,
    address: String,
}

impl Page {
    fn of(session: &Session) -> Self {
        let address = format!("/api/runs/{}", session.status()["id"].as_str().unwrap());
        Self { dashboard: Dashboard::of(session.sandbox), address }
    }

    fn run(&self) -> Value {
        self.dashboard.get(&self.address).is(200).json()
    }

    fn files_address(&self, span: &str) -> String {
        let span = self.run().pointer(span).unwrap().clone();
        let [from, to] = ["from", "to"].map(|end| span[end].as_str().unwrap());
        format!("{}/files/{from}/{to}", self.address)
    }

    fn files(&self, span: &str) -> Value {
        self.dashboard.get(&self.files_address(span)).is(200).json()
    }
}

#[test]
fn a_declared_change_is_laid_out_and_approved() {
    let sandbox = project();
    let session = sandbox.session("s1");
    session.run(&["arm", "--check", CHECK, "--request", "Say hi"]).ok();
    let page = Page::of(&session);
    let approve = json!({ "action": "approve", "run": session.status()["id"] });
    assert!(page.dashboard.act(&approve).is(409).body.contains("awaits no review"));
    sandbox.edit(NEW_GREETING);
    session.run(&["declare", "The greeting is new"]).ok();
    session.stop().allows();

    let run = page.run();
    let (review, edit) = (&run["review"], &run["review"]["old_tests"][0]);
    assert_eq!(run["title"], "Say hi");
    assert!(review["needs"][0].as_str().unwrap().contains("The greeting is new"));
    assert_eq!(review["shown"], session.status()["trials"]["shown"]);
    assert_eq!(edit["name"], "test_greet");
    assert!(
        edit["before"].to_string().contains("hello") && edit["after"].to_string().contains("hi")
    );
    session.reports(edit["judgement"].as_str().unwrap());
    assert_eq!(run["findings"][0]["standing"], "needs-review");
    assert_eq!(page.files(JUDGED)[1]["path"], "test_calc.py");

    page.dashboard.act(&approve).is(200);
    session.is("passed", 1);
    page.dashboard.shows("/totals/needs", 0);
}

#[test]
fn a_test_weakened_under_a_red_check_is_found_unless_the_guard_was_off() {
    for is_guarded in [true, false] {
        let sandbox = project();
        let session =
            sandbox.armed(CHECK, &["max_iterations=1", &format!("hardened={is_guarded}")]);
        sandbox.edit(GREET_AND_ADD_BADLY);
        session.stop().allows();
        let run = Page::of(session.is("exhausted", 1)).run();
        assert_eq!(run["is_guarded"], is_guarded);
        assert_eq!(run["findings"][0]["standing"] == "blocking", is_guarded);
        assert_eq!(session.summary().contains("must look at the findings"), is_guarded);
        assert!(!session.summary().contains("loophook approve"), "it needs a green check");
    }
}

#[test]
fn edits_that_no_pass_saw_are_shown_apart() {
    for ending in [&["block", "Which?"][..], &["disarm"]] {
        let sandbox = Sandbox::new();
        let session = sandbox.armed("date +%N > check.log; false", &[]);
        sandbox.write("late", "one\ntwo\n");
        session.run(ending);
        sandbox.write("a person's", "");
        let page = Page::of(session.reports("not judged: late"));
        assert_eq!(page.files(JUDGED), json!([]));
        let files = page.files("/unjudged");
        assert_eq!(
            json!([files[0]["path"], files[0]["added"], files[1]]),
            json!(["late", 2, null])
        );
    }
}

#[test]
fn a_huge_file_is_folded_and_hides_no_other() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("test -f 'z é'", &[]);
    sandbox.sh("seq 200000 > generated; echo '++ real' > 'z é'").ok();
    session.stop();
    let page = Page::of(&session);
    let files = page.files(JUDGED);
    assert_eq!(json!([files[0]["added"], files[0]["patch"]]), json!([200_000, null]));
    assert_eq!(json!([files[1]["path"], files[1]["added"]]), json!(["z é", 1]));
    assert!(files[1]["patch"].as_str().unwrap().ends_with("\n+++ real"));
    let huge = page.dashboard.get(&format!("{}/0", page.files_address(JUDGED))).is(200).body;
    assert!(huge.contains("\n+1\n") && huge.ends_with("[The rest is left out.]"));
    page.dashboard.get(&format!("{}/files/HEAD/--help", page.address)).is(404);
}

#[test]
fn files_with_odd_names_or_a_new_type_keep_their_own_patches() {
    let sandbox = Sandbox::new();
    sandbox.write("link", "text\n");
    let session = sandbox.armed("test -f z", &[]);
    sandbox.sh("ln -sf z link; echo one > 'say \"hi\"'; echo two > z").ok();
    session.stop();
    let files = Page::of(&session).files(JUDGED);
    let last_lines = files.as_array().unwrap().iter().map(|file| {
        let added = file["patch"].as_str().unwrap().lines().rfind(|line| line.starts_with('+'));
        json!([file["path"], added])
    });
    let expected = json!([["link", "+z"], ["say \"hi\"", "+one"], ["z", "+two"]]);
    assert_eq!(Value::from_iter(last_lines), expected);
}

#[test]
fn the_diff_of_a_run_that_follows_a_failed_one_has_the_work_of_both() {
    let sandbox = project();
    let first = sandbox.armed(CHECK, &[]);
    sandbox.write("first.py", "x = 1\n");
    first.run(&["block", "Which?"]);
    let second = sandbox.session("s2");
    second.run(&["arm", "--check", CHECK]).ok();
    sandbox.write("second.py", "y = 2\n");
    second.stop().allows();
    let files = Page::of(&second).files(JUDGED);
    assert_eq!([&files[0]["path"], &files[1]["path"]], ["first.py", "second.py"]);
}

#[test]
fn progress_is_in_the_users_units_and_counts_a_test_once() {
    let sandbox = Sandbox::new();
    sandbox.results("!a !b !c");
    let checks = json!([
        { "name": "acceptance", "command": TAP },
        { "name": "speed", "command": "echo MS=$(wc -l < results)0", "exit_when": "MS < 5" },
        { "name": "tests", "command": TAP },
    ]);
    let session = sandbox.session("s");
    session.run(&["arm", "--goal", "All", "--set", &format!("checks={checks}")]).ok();
    sandbox.results("a !b");
    session.stop();
    let run = Page::of(&session).run();
    let series = run["progress"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(series.map(|it| json!([it["unit"], it["values"]]))),
        json!([["Tests passing", [0.0, 1.0]], ["MS", [40.0, 30.0]]])
    );
    let timeline = run["timeline"].as_array().unwrap();
    let pass = &timeline.iter().rfind(|moment| moment["pass"].is_object()).unwrap()["pass"];
    let names = ["fixed", "gone", "failing"].map(|kind| &pass[kind]["first"]);
    assert_eq!(json!(names), json!([["a"], ["c"], ["b"]]));
}

#[test]
fn a_dismissed_failure_stays_dismissed_and_a_missing_log_is_said_plainly() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    session.run(&["block", "Which?"]);
    let page = Page::of(&session);
    page.dashboard.shows("/needs/0/can_dismiss", true);
    page.dashboard.act(&json!({ "action": "dismiss", "run": session.status()["id"] })).is(200);
    page.dashboard.shows("/totals/needs", 0);
    drop(page);

    let page = Page::of(&session);
    assert_eq!(page.dashboard.get("/api/overview").json()["totals"]["needs"], 0);
    std::fs::remove_file(session.folder().join("pass-0.log")).unwrap();
    let said = page.dashboard.get(&format!("{}/log/0/0", page.address)).is(404).body;
    assert_eq!(said, "the log pass-0.log has been deleted from the run's folder");
}

#[test]
fn the_next_command_of_a_run_works_as_printed() {
    let sandbox = Fleet::new();
    let flags = ["--check", "test -f ~/mended", "--provider", "fake", "--set", "max_iterations=1"];
    sandbox
        .write(sandbox.bin.join("agent"), "#!/bin/sh\ncat > /dev/null; echo '{\"reply\": \"\"}'");
    sandbox.loophook(&[&["run"], &flags[..]].concat()).exits(1);
    let summary = sandbox.read(sandbox.status()["runs"][0]["summary"].as_str().unwrap());
    let command = summary.lines().find(|line| line.starts_with("loophook run")).unwrap();
    assert!(command.ends_with("--provider fake"), "{command}");
    sandbox.write(sandbox.home.join("mended"), "");
    sandbox.sh(command).ok();
}

#[test]
#[ignore = "needs Chromium"]
fn a_diff_that_was_opened_offline_recovers_and_many_passes_do_not_overlap() {
    let sandbox = Sandbox::new();
    sandbox.results("!a");
    let keys = [
        "max_iterations=30",
        "plateau=30",
        "hardened=false",
        &format!("goal={}", "long ".repeat(900)),
    ];
    let session = sandbox.armed(TAP, &keys);
    let mut tests = String::from("!a");
    for pass in 0..24 {
        tests += &format!(" t{pass}");
        sandbox.results(&tests);
        session.run(&["check"]);
    }
    let Page { dashboard, address } = Page::of(&session);
    let (port, browser) = (dashboard.port, Browser::at(&sandbox, &dashboard.url));
    browser.set_width(360);
    browser.go(&format!("http://127.0.0.1:{port}/#{}", address.replace("/api/runs", "/run")));
    browser.sees("The guard was off").sees("Tests passing");
    let overlaps =
        "[...document.querySelectorAll('.plot text')].map(t => t.getBoundingClientRect())
        .some((a, i, all) => all.slice(i + 1).some(b =>
            a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom))";
    assert_eq!(browser.eval(overlaps), false);
    assert!(browser.eval("document.querySelector('h1').offsetHeight").as_u64() < Some(120));

    drop(dashboard);
    browser.sees("Offline").click("Diff").sees("once the dashboard is back");
    let _dashboard = Dashboard::on(&sandbox, port);
    browser.sees("+ok 25 - t23");
}
