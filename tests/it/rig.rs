//! The test rig itself: each real CLI follows a script, and can be resumed.

use serde_json::json;

use crate::support::{Agent, Sandbox, Step, api_error, say, shell, tool, with};

fn follows_a_script_and_resumes(start: impl for<'a> Fn(&'a Sandbox, &str, Vec<Step>) -> Agent<'a>) {
    let sandbox = Sandbox::new();
    let steps = vec![shell("expr 4000 + 242 > answer; cat answer"), say("Written.")];
    let first = start(&sandbox, "Write the answer.", steps).run();
    assert_eq!(first.output.code, Some(0), "{:#?}", first.output);
    assert_eq!(sandbox.read("answer"), "4242\n");
    assert!(first.model.requests()[1].latest().contains("4242"));

    let second = start(&sandbox, "Carry on.", vec![]).resume(&first.session()).run();
    let heard = second.model.heard();
    assert!(heard.contains("Written.") && heard.contains("Carry on."), "{:#?}", second.output);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude() {
    follows_a_script_and_resumes(|sandbox, prompt, steps| sandbox.claude(prompt, steps));
}

#[test]
#[ignore = "needs Codex"]
fn codex() {
    follows_a_script_and_resumes(|sandbox, prompt, steps| sandbox.codex(prompt, steps));
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini() {
    follows_a_script_and_resumes(|sandbox, prompt, steps| sandbox.gemini(prompt, steps));
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode() {
    follows_a_script_and_resumes(|sandbox, prompt, steps| sandbox.opencode(prompt, steps));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_subagent_follows_its_own_script() {
    let sandbox = Sandbox::new();
    sandbox.write("inner/file", "");
    let task =
        json!({"description": "errand", "prompt": "Run the errand.", "run_in_background": false});
    let echo = with(|request| say(format!("In inner: {}", request.latest().contains("/inner"))));
    let run = (sandbox.claude("Delegate.", [tool("Agent", task), api_error(401, "refused")]))
        .route("Run the errand.", [shell("pwd"), echo])
        .folder("inner")
        .run();
    assert!(run.model.heard().contains("In inner: true"), "{}", run.model.heard());
    assert!(!run.model.heard_by("Run the errand.").contains("Delegate."));
    run.output.exits(1).says("401");
}
