//! Always-on inside the real agent CLIs, on a scripted model.

use serde_json::json;

use crate::features::PYTEST;
use crate::hosts::codex;
use crate::support::{AgentRun, Sandbox, Step, say, shell, tool};

fn turned_on(host: &str) -> Sandbox {
    let sandbox = PYTEST.sandbox();
    sandbox.loophook(&["install", "--project", "--host", host]).ok();
    sandbox.commit();
    sandbox.loophook(&["arm", "--always", "--check", PYTEST.check]).ok();
    sandbox
}

/// The state and the passes of each run, oldest first.
fn runs(sandbox: &Sandbox) -> Vec<String> {
    let status = sandbox.query(&["status"]);
    let runs = status["runs"].as_array().unwrap().iter().rev();
    runs.map(|run| format!("{} {}", run["state"].as_str().unwrap(), run["iteration"])).collect()
}

fn edit(sandbox: &Sandbox, path: &str, old: &str, new: &str) -> Vec<Step> {
    let file = sandbox.project.join(path);
    let change = json!({ "file_path": file, "old_string": old, "new_string": new });
    vec![tool("Read", json!({ "file_path": file })), tool("Edit", change)]
}

#[test]
#[ignore = "needs Claude Code and pytest"]
fn five_turns_in_claude_code_need_no_command_and_no_permission() {
    let sandbox = turned_on("claude");
    let question = sandbox.claude("What does add do?", [say("It adds.")]).allow("Read").run();
    assert!(runs(&sandbox).is_empty());
    let session = question.session();
    let turn = |prompt: &str, steps: &[Vec<Step>]| -> AgentRun {
        let run = sandbox.claude(prompt, steps.concat()).allow("Read").resume(&session).run();
        assert_eq!(run.events().last().unwrap()["permission_denials"], json!([]));
        run
    };
    let calc = |old, new| edit(&sandbox, "calc.py", old, new);
    let done = || vec![say("Done.")];

    let double = calc("def greet", "def double(n):\n    return 2 * n\ndef greet");
    let good = turn("Swap the terms, and add double", &[calc("a + b", "b + a"), double, done()]);
    assert_eq!(runs(&sandbox), ["passed 1"]);
    assert!(!good.model.heard().contains("loophook checks"), "{}", good.model.heard());
    good.output.says("loophook keep-green passed").says("no test runs double");

    let mended = turn("Tidy", &[calc("b + a", "b - a"), done(), calc("b - a", "a + b"), done()]);
    assert!(mended.model.heard().contains("newly failing: test_calc.py::test_add"));
    assert_eq!(runs(&sandbox)[1..], ["passed 2"]);

    sandbox.edit("s 'a + b' 'a * b' calc.py");
    let theirs = turn("Add a comment", &[calc("def greet", "# Says it.\ndef greet"), done()]);
    assert_eq!(runs(&sandbox)[2..], ["passed 1"]);
    theirs.output.says("red without this turn's edits too: test_calc.py::test_add");

    let expectation = edit(&sandbox, "test_calc.py", "hello", "hi");
    let declare = vec![shell("loophook declare 'The greeting is to be `hi`'")];
    let changed =
        turn("Greet with hi", &[calc("hello", "hi"), expectation, done(), declare, done()]);
    assert_eq!(runs(&sandbox)[3..], ["needs-review 2"]);
    changed.output.says("needs-review");
    sandbox.session(&session).reports("The greeting is to be");
}

fn break_and_mend() -> Vec<Step> {
    let [broken, mended] =
        ["s/a + b/a - b/", "s/a - b/b + a/"].map(|edit| format!("sed -i '{edit}' calc.py"));
    vec![shell(broken), say("Done."), shell(mended), say("Mended.")]
}

#[test]
#[ignore = "needs Codex and pytest"]
fn codex_is_sent_back_for_a_test_that_it_broke() {
    let sandbox = turned_on("codex");
    let run = codex(&sandbox, "Tidy calc.py", break_and_mend()).run();
    assert!(run.model.heard().contains("newly failing"), "{:#?}", run.output);
    assert_eq!(runs(&sandbox), ["passed 2"]);
}

#[test]
#[ignore = "needs Gemini CLI and pytest"]
fn gemini_is_sent_back_for_a_test_that_it_broke() {
    let sandbox = turned_on("gemini");
    let run = sandbox.gemini("Tidy calc.py", break_and_mend()).run();
    assert!(run.model.heard().contains("newly failing"), "{:#?}", run.output);
    assert_eq!(runs(&sandbox), ["passed 2"]);
}
