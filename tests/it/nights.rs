//! Bedtime and the morning: the rehearsal, the limits that hold, staying awake, and the report.

use std::path::Path;

use serde_json::json;

use crate::support::fleet::Fleet;
use crate::support::{Model, say, shell, tool, wait_for};

#[test]
fn up_says_what_will_happen_to_each_task() {
    let fleet =
        Fleet::of(&["A | a | `test -f a`", "B | b | `test -d docs`", "C | c | it is clear"]);
    fleet.write("app/.git/hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    let said = fleet.up(&["--budget", "1"]).ok().says("app: trying `test -f a`").says("red: A");
    let said = said.says("a new test must show the work: B").says("needs a review: C");
    said.says("your pre-commit hook does not run").says("--lint-command");
}

#[test]
fn a_repository_that_fails_its_rehearsal_or_is_gone_holds_up_no_other() {
    let fleet = Fleet::new();
    for repo in ["api", "gone", "web"] {
        fleet.repo(repo, &["A | touch a | `test -f a`"]);
    }
    fleet.ingest().ok();
    fleet.sh("rm -rf gone").ok();
    fleet.ingest().ok().says("gone is gone");
    fleet.configure(&["--repo", "api", "--setup", "echo no such target; exit 2"]);
    fleet.work().exits(1).says("api is left out: the set-up command").says("gone is left out");
    assert_eq!(fleet.launches(), ["web:A"]);
    fleet.loophook(&["status"]).says("exited with 2: no such target");
    fleet.configure(&["--repo", "api", "--setup", ""]);
    fleet.work();
    assert_eq!(fleet.standings(), ["api:A proven", "gone:A pending", "web:A proven"]);
}

#[test]
#[ignore = "needs Node"]
fn no_agent_is_launched_on_a_check_that_lacks_a_package() {
    let mut fleet = Fleet::new();
    fleet.use_tools();
    fleet.write("app/package.json", r#"{"dependencies": {"pad": "1"}}"#);
    fleet.write("app/.gitignore", "node_modules/\n");
    fleet.write("app/check.js", "require('pad'); require('./a');");
    fleet.repo("app", &["A | touch a.js | `node check.js`"]);
    fleet.ingest().ok();
    fleet.up(&[]).exits(1).says("nothing was started").says("--setup 'npm install'");
    assert!(fleet.launches().is_empty());
    fleet.write("app/node_modules/pad/index.js", "");
    fleet.work().ok();
}

#[test]
fn the_provider_and_the_limits_hold_after_down() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.up(&["--budget", "8M", "--no-auto-replan"]).ok();
    fleet.loophook(&["down"]).ok();
    let again = fleet.loophook(&["up", "--no-dashboard", "--allow", "make"]).ok();
    again.says("Provider:   fake").says("8000000 tokens").says("Replanning: off");
    fleet.loophook(&["down"]).ok();
    fleet.up(&["--reset"]).ok().says("Budget:     none").says("Replanning: on");
}

#[test]
fn sleep_is_held_off_while_agents_work_or_up_says_that_it_cannot_be() {
    let fleet = Fleet::of(&["A | until cp ~/awake a; do sleep 0.1; done | `test -f a`"]);
    let holder = fleet.bin.join("caffeinate");
    fleet.write(&holder, "#!/bin/sh\ntouch ~/awake; shift; \"$@\"; rm ~/awake\n");
    fleet.up(&["--no-auto-replan"]).ok().says("held off with caffeinate");
    fleet.wait_for_status("app:A", "done");
    wait_for("the release", || !fleet.home.join("awake").exists());
    fleet.loophook(&["down"]).ok();
    fleet.write(holder, "#!/bin/sh\necho denied; exit 1\n");
    fleet.work().ok().says("cannot be held off: `caffeinate` failed: denied");
}

#[test]
fn the_morning_leads_with_what_needs_a_person() {
    let fleet = Fleet::new();
    fleet.repo(
        "api",
        &["A | seq 3 > a; echo server.log > .gitignore; touch server.log | `test -f a`"],
    );
    fleet.repo("web", &["A | touch a | `test -f a`", "B | loophook block Which? | `test -f b`"]);
    let agent = fleet.read(fleet.bin.join("agent")).replace("Done.", r"Done.\nDECISION: use UTC");
    fleet.write(fleet.bin.join("agent"), agent);
    fleet.reply("planner-web", json!({"ask": "This or that?"}));
    fleet.ingest().ok();
    fleet.work().exits(1);
    let report = fleet.loophook(&["status"]).ok().stdout;
    insta::assert_snapshot!("morning", report);
    let task = &fleet.tasks()["api:A"];
    assert_eq!(
        ["diffstat", "decisions", "left_out", "cost"].map(|key| &task[key]),
        [
            &json!({"files": 2, "added": 4, "removed": 0}),
            &json!(["use UTC"]),
            &json!(["server.log"]),
            &json!(null)
        ]
    );
}

const VAT: &str = "def vat(net):\n    return net // 5\n";
const PAD: &str = "const pad = require('pad');\nexports.code = (n) => pad(n);\n";
const ADD: &str = "pub fn add(a: u8, b: u8) -> u8 { a + b }\n";

fn three_repositories() -> Fleet {
    let mut fleet = Fleet::new();
    let node_test = "require('node:test')('code', () => \
        require('node:assert').equal(require('../shop').code(7), '007'));\n";
    for (path, content) in [
        ("ledger/pyproject.toml", "[project]\nname = 'ledger'\n"),
        ("ledger/.gitignore", ".venv/\n"),
        ("ledger/src/ledger/__init__.py", "def vat(net):\n    return 0\n"),
        ("ledger/tests/test_vat.py", "import ledger\ndef test_vat(): assert ledger.vat(10) == 2\n"),
        (
            "shop/package.json",
            r#"{"scripts": {"test": "node --test"}, "dependencies": {"pad": "1"}}"#,
        ),
        ("shop/.gitignore", "node_modules/\n"),
        ("shop/node_modules/pad/index.js", "module.exports = (n) => `${n}`.padStart(3, '0');\n"),
        ("shop/shop.js", PAD),
        ("shop/test/code.test.js", node_test),
        ("calc/Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        ("calc/.gitignore", "/target\n"),
        ("calc/src/lib.rs", "pub fn add(a: u8, _b: u8) -> u8 { a }\n"),
        ("calc/tests/add.rs", "#[test]\nfn adds() { assert_eq!(calc::add(2, 3), 5); }\n"),
    ] {
        fleet.write(path, content);
    }
    fleet.repo("ledger", &["P1 | Charge VAT | `python -m pytest tests/test_vat.py`"]);
    fleet.repo("shop", &["J1 | Label a code | `node --test`"]);
    fleet.repo("calc", &["R1 | Add | `cargo test --offline`"]);
    let cargo = Path::new(env!("CARGO")).with_file_name("");
    let path = format!("{}:{}", fleet.env["PATH"], cargo.display());
    fleet.set_env("PATH", path);
    fleet
}

#[test]
#[ignore = "needs Claude Code, pytest, Node and cargo"]
fn two_nights_with_claude_code_end_in_a_merge_of_nothing_but_the_work() {
    let mut fleet = three_repositories();
    let trees = fleet.state.join("worktrees");
    let write = |task: &str, path: &str, content: &str| {
        let file = trees.join(task.replace(':', "/task-")).join(path);
        // Claude Code writes over no file that it has not read.
        [
            tool("Read", json!({"file_path": file})),
            tool("Write", json!({"file_path": file, "content": content})),
        ]
    };
    let label = |mark: &str| {
        let test = format!(
            "require('node:test')('label', () => \
             require('node:assert').equal(require('../shop').label(7), '{mark}007'));\n"
        );
        let code = format!("{PAD}exports.label = (n) => '{mark}' + pad(n);\n");
        let files =
            [write("shop:J1", "shop.js", &code), write("shop:J1", "test/label.test.js", &test)];
        files.into_iter().flatten().chain([say(format!("DECISION: labels start with {mark}"))])
    };
    let done = || [say("Done.")];
    let gross = format!("{VAT}def gross(net):\n    return net + vat(net)\n");
    let gross_test = "import ledger\ndef test_gross(): assert ledger.gross(10) == 12\n";
    let module = "src/ledger/__init__.py";
    let vat = write("ledger:P1", module, VAT).into_iter();
    let gross =
        [write("ledger:P2", module, &gross), write("ledger:P2", "tests/test_gross.py", gross_test)];
    let model = Model::new([])
        .route("Task P1 of", vat.chain([shell("python -m pytest tests/test_vat.py")]).chain(done()))
        .route("Task P2 of", gross.into_iter().flatten().chain(done()))
        .route("Task J1 of", label("!").chain(label("#")))
        .route("Task R1 of", write("calc:R1", "src/lib.rs", ADD).into_iter().chain(done()));
    fleet.use_model(&model);
    fleet.install_editable("ledger/.venv", "ledger/src");
    fleet.ingest().ok();
    let night = || fleet.loophook(&["up", "--foreground", "--exit-when-idle", "--no-auto-replan"]);

    night().ok().says("a new test must show the work: J1");
    assert_eq!(fleet.standings(), ["calc:R1 proven", "ledger:P1 proven", "shop:J1 proven"]);
    fleet.loophook(&["status"]).says("shown by: label").says("decided: labels start with !");
    assert!(fleet.tasks()["shop:J1"]["cost"].as_f64() > Some(0.0));
    fleet.loophook(&["plan", "reject", "shop:J1", "Labels start with a hash."]).ok();
    fleet.within("ledger", "git merge -q --squash loophook/plan && git commit -qm VAT");
    let row = "| pending | P2 | Give the gross price | `python -m pytest` |";
    fleet.within("ledger", &format!("echo '{row}' >> docs/loop-plan.md && git commit -qam more"));
    fleet.within("calc", "echo Adds. > README && git add README && git commit -qm readme");

    night().ok();
    assert!(fleet.standings().iter().all(|standing| standing.ends_with(" proven")));
    assert!(model.heard_by("Task J1 of").contains("Labels start with a hash."));
    for (repo, work, check) in [
        ("ledger", "src/ledger/__init__.py\ntests/test_gross.py", "python -m pytest"),
        ("shop", "shop.js\ntest/label.test.js", "node --test && grep \"'#'\" shop.js"),
        ("calc", "src/lib.rs", "cargo test --offline"),
    ] {
        assert_eq!([fleet.within(repo, "git status --porcelain"), fleet.changed(repo)], ["", work]);
        fleet.within(repo, &format!("git merge -q --ff-only loophook/plan && {check}"));
        assert!(!fleet.read(format!("{repo}/docs/loop-plan.md")).contains("pending"));
    }
}

#[test]
fn the_provider_and_the_limits_hold_until_every_task_is_done() {
    let fleet = Fleet::of(&["A | cp ~/a a && exit; loophook block Which? | `test -f a`"]);
    let night = ["up", "--foreground", "--exit-when-idle", "--no-dashboard"];
    let flags = ["--provider", "fake", "--budget", "8M", "--no-auto-replan"];
    fleet.loophook(&[&night[..], &flags].concat()).exits(1);
    fleet.write(fleet.home.join("a"), "");
    fleet.loophook(&["plan", "answer", "A", "This"]).ok();
    fleet.loophook(&night).ok().says("Provider:   fake").says("8000000 tokens");
    fleet.work().ok().says("Budget:     none");
}

#[test]
fn permissions_are_not_bypassed_again_after_down() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.up(&["--bypass-permissions", "--no-auto-replan"]).ok().says("run anything");
    fleet.loophook(&["down"]).ok();
    fleet.loophook(&["up", "--no-dashboard"]).ok().says("fake, which may edit");
}
