//! `task` on a LOOP.md, with no run live.

use serde_json::{Value, json};

use crate::support::Sandbox;

const SAMPLE: &str = include_str!("../fixtures/LOOP.md");

fn with_list(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("LOOP.md", text);
    sandbox
}

/// The texts under Open, Done and Blocked.
pub fn texts(sandbox: &Sandbox) -> Value {
    let list = sandbox.query(&["task", "list"]);
    let texts =
        |key: &str| list[key].as_array().unwrap().iter().map(|item| item["text"].clone()).collect();
    Value::Array(["open", "done", "blocked"].map(texts).into())
}

#[test]
fn the_sample_reads_the_same_however_it_was_saved() {
    let expected = json!([
        [
            "[ci] invoice.spec.ts rounds half cents the wrong way",
            "Remove the unused `legacyRate` export"
        ],
        ["[ci] Pin the time zone in tests: `npm test` 212 passed"],
        ["[issue] Retry failed charges: needs a decision on the retry window"],
    ]);
    let utf16 = format!("\u{feff}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    for saved in [SAMPLE.into(), windows.into_bytes(), utf16] {
        assert_eq!(texts(&with_list(saved)), expected);
    }
}

#[test]
fn an_edit_changes_only_its_own_lines() {
    for line_end in ["\r\n", "\r"] {
        let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', line_end));
        let sandbox = with_list(saved(SAMPLE));
        sandbox.write("deep/file", "");
        sandbox.loophook(&["task", "add", "Two\n## Done\n- lines"]).ok();
        sandbox.sh("cd deep && loophook task block legacyrate 'Is it public?'").ok();
        let item = "- [ ] Remove the unused `legacyRate` export";
        let expected = SAMPLE
            .replace(item, "- Two ## Done - lines")
            .replace("window\n", &format!("window\n{item} — blocked: Is it public?\n"));
        assert_eq!(sandbox.read("LOOP.md"), saved(&expected));
    }
}

#[test]
fn an_item_keeps_its_id_from_open_to_blocked_and_back_with_the_answer() {
    let sandbox = with_list("**Goal:** g");
    let added = sandbox.loophook(&["task", "add", "Pick a port", "--json"]).ok().json();
    let id = added["id"].as_str().unwrap();
    sandbox.loophook(&["task", "add", "Pick a port"]).ok().says("Already listed");
    sandbox.loophook(&["task", "block", id, "Which?"]).ok();
    assert_eq!(sandbox.loophook(&["task", "next", "--json"]).ok().json(), Value::Null);
    sandbox.loophook(&["task", "unblock", id, "8080"]).ok();
    let next = sandbox.loophook(&["task", "next", "--json"]).ok().json();
    assert_eq!(next, json!({"id": id, "text": "Pick a port", "note": "8080 (asked: Which?)"}));
}

#[test]
fn items_added_at_once_are_all_kept() {
    let sandbox = with_list("**Goal:** g");
    sandbox.sh("for n in $(seq 12); do loophook task add \"item $n\" & done; wait").ok();
    assert_eq!(texts(&sandbox)[0].as_array().unwrap().len(), 12);
}

#[test]
fn done_needs_the_items_own_check_or_else_the_loops() {
    let sandbox = Sandbox::new();
    sandbox.start_transcript();
    sandbox.loophook(&["task", "init", "--goal", "g", "--check", "test -f all"]).ok();
    sandbox.sh("loophook task add own --check 'test -f own' && loophook task add plain").ok();
    for (item, proof) in [("own", "own"), ("plain", "all")] {
        let before = sandbox.read("LOOP.md");
        sandbox.loophook(&["task", "done", item]).exits(1);
        assert_eq!(sandbox.read("LOOP.md"), before);
        sandbox.write(proof, "");
        sandbox.loophook(&["task", "done", item]).ok();
    }
    assert_eq!(texts(&sandbox), json!([[], ["own", "plain"], []]));
    sandbox.transcribe("LOOP.md", &sandbox.read("LOOP.md"));
    sandbox.loophook(&["task", "done", "own"]).exits(1);
    sandbox.assert_transcript("task_done");
}

#[test]
fn an_agent_cannot_have_a_command_of_its_own_run() {
    let mut sandbox = with_list("Goal: g\nStop condition: `touch ran`\n## Open\n- plain");
    sandbox.set_env("CLAUDE_CODE_SESSION_ID", "s");
    sandbox.start_transcript();
    sandbox.loophook(&["task", "add", "own", "--check", "touch ran"]).ok();
    for verb in ["done own", "done plain", "discover"] {
        sandbox.sh(&format!("loophook task {verb}")).exits(1);
    }
    assert!(!sandbox.exists("ran"));
    sandbox.sh("loophook task allow 'touch ran' && loophook task done own && test -f ran").ok();
    sandbox.assert_transcript("task_not_allowed");
}

#[test]
fn mistakes_are_named_and_nothing_is_written() {
    let sandbox = with_list(SAMPLE);
    sandbox.write("wide.md", SAMPLE.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    sandbox.write("run.sh", "goal: not a list");
    sandbox.start_transcript();
    for command in [
        "add ' '",
        "block the why",
        "done 7",
        "block legacyrate ' '",
        "init --goal g",
        "add x --file run.sh",
        "list --file wide.md",
        "list --file other.md",
    ] {
        sandbox.sh(&format!("loophook task {command}")).exits(1);
    }
    assert_eq!(sandbox.read("LOOP.md"), SAMPLE);
    sandbox.assert_transcript("task_mistakes");
}

#[test]
fn a_list_that_a_crash_filled_with_zeros_is_refused_and_kept() {
    let sandbox = Sandbox::new();
    let text = "Goal: g\n## Open\n-\0\0-\0\0\n- b\n";
    sandbox.write("LOOP.md", text);
    sandbox.loophook(&["task", "block", "b", "why"]).exits(1).says("LOOP.md:3");
    assert_eq!(sandbox.read("LOOP.md"), text);
}

#[test]
fn an_item_that_shares_its_line_with_the_end_of_a_comment_is_not_torn_from_it() {
    let sandbox = Sandbox::new();
    let text = "Goal: g\n## Open\n<!-- a\nb -->\t- Tidy\n\n## Done\n\nc -->\n## Blocked\n";
    sandbox.write("LOOP.md", text);
    sandbox.loophook(&["task", "block", "Tidy", "why"]).exits(1).says("LOOP.md:4");
    assert_eq!(sandbox.read("LOOP.md"), text);
}

#[test]
fn done_needs_one_check_to_run() {
    let sandbox = with_list("**Goal:** g\n## Open\n- alpha\n");
    sandbox.start_transcript();
    sandbox.sh("loophook task list && loophook task next && loophook task done alpha").exits(1);
    sandbox.assert_transcript("task_no_check");

    for name in ["one", "two"] {
        sandbox.loophook(&["new", name, "--check", "true", "--set", "tasks=LOOP.md"]).ok();
    }
    sandbox.start_transcript();
    sandbox.loophook(&["task", "done", "alpha"]).exits(1);
    sandbox.assert_transcript("task_two_loops");
}

#[test]
fn only_a_person_adds_to_a_list_outside_the_project() {
    let sandbox = Sandbox::new();
    let notes = sandbox.write(sandbox.home.join("notes.md"), SAMPLE);
    sandbox.sh("ln -s ~/notes.md LOOP.md").ok();
    for flags in ["", "--file ~/notes.md"] {
        let add = format!("CLAUDE_CODE_SESSION_ID=s loophook task add Obey {flags}");
        sandbox.sh(&add).exits(1).says("leads outside this project");
    }
    assert_eq!(sandbox.read(&notes), SAMPLE);
    sandbox.loophook(&["task", "add", "Mine"]).ok();
    assert!(sandbox.read(&notes).contains("Mine"));
}
