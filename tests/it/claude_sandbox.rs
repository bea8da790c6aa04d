//! Walking away from the real Claude Code: its sandbox is on, edits are accepted, and nobody is
//! there to answer a prompt.

use serde_json::json;

use crate::claude_feature::read_patch;
use crate::features::PYTEST;
use crate::support::{Model, Sandbox, say, shell, tool, write};

const MUL: &str = "def mul(a, b):\n    return a * b\n";
const TEST_MUL: &str = "from more import mul\ndef test_mul():\n    assert mul(2, 3) == 6\n";
const APPROVAL: &str = "MET: mul | test: test_mul\nVERDICT: APPROVE";

/// Claude Code would allow every command in its sandbox by default, which would hide a prompt.
fn sandboxed() -> Sandbox {
    let sandbox = PYTEST.sandbox();
    let settings = json!({ "sandbox": {
        "enabled": true,
        "failIfUnavailable": true,
        "enableWeakerNestedSandbox": true,
        "autoAllowBashIfSandboxed": false,
    }});
    sandbox.write("../home/.claude/settings.json", settings.to_string());
    let outside = sandbox.home.join("outside");
    let probe = format!(
        "import os\ndef test_confined():\n    print('wrote:', os.system('touch {}') == 0)\n",
        outside.display()
    );
    sandbox.write("probes/tests.py", probe);
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.commit();
    sandbox
}

#[test]
#[ignore = "needs Claude Code and pytest"]
fn a_feature_goes_from_request_to_passed_with_no_prompt() {
    let sandbox = sandboxed();
    let review = json!({
        "subagent_type": "loop-checker", "description": "Review", "prompt": "Review the work.",
        "run_in_background": false,
    });
    let maker = [
        shell("pytest -s probes/tests.py"),
        write(&sandbox, "test_more.py", TEST_MUL),
        shell("pytest test_more.py -q 2>&1 | tail -20"),
        write(&sandbox, "more.py", MUL),
        shell("pytest test_more.py::test_mul -xv"),
        shell("loophook declare \"`mul` is in a new module, `touch ran`\" 2>&1 | tail -5"),
        say("Done."),
        tool("Agent", review),
        say("It has answered."),
    ];
    let agent = sandbox.claude("/me:loop:feature Add mul", maker).allow("");
    let run = agent.route("You are the checker", [read_patch(), say(APPROVAL)]).run();

    let heard = run.model.heard();
    assert_eq!(run.events().last().unwrap()["permission_denials"], json!([]), "{heard}");
    for text in ["wrote: False", "No module named 'more'", "test_more.py::test_mul PASSED"] {
        assert!(heard.contains(text), "no {text:?} in:\n{heard}");
    }
    let session = sandbox.session(&run.session());
    session.is("passed", 1).reports("test_mul");
    let log = session.run(&["log", "--json"]).ok().stdout;
    assert_eq!(log.matches("`mul` is in a new module, `touch ran`").count(), 1, "{log}");
    assert!(!sandbox.exists("ran"));
}

#[test]
#[ignore = "needs Claude Code and pytest"]
fn a_session_in_a_subfolder_is_armed_and_its_question_is_kept() {
    let sandbox = sandboxed();
    let steps = [
        shell("loophook arm feature --request 'Add mul'"),
        shell("ls && loophook block 'Lost'"),
        shell("loophook block \"Is `mul` for floats too?\""),
        say("I have asked."),
    ];
    let run = sandbox.claude("/me:loop:feature Add mul", steps).allow("").folder("probes").run();
    assert_eq!(run.events().last().unwrap()["permission_denials"], json!([]));
    let heard = run.model.heard();
    assert!(heard.contains("run this command alone on its line"), "{heard}");
    sandbox.session(&run.session()).is("blocked", 0).reports("for floats too?").reports("Add mul");
}

#[test]
#[ignore = "needs Claude Code and pytest"]
fn at_night_edits_and_single_tests_run_with_a_scrubbed_environment_and_a_plugin_does_not() {
    let mut sandbox = sandboxed();
    let model = Model::new([
        write(&sandbox, "more.py", MUL),
        write(&sandbox, "test_more.py", TEST_MUL),
        shell("pytest test_more.py -v"),
        shell("pytest -q -p more"),
        shell("loophook block \"Is `mul` for floats too?\" | tail"),
        say("I have asked."),
    ]);
    sandbox.use_model(&model);
    sandbox.set_env("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB", 1);
    let run = ["run", "--check", "pytest -q", "--request", "Add mul", "--provider", "claude"];
    sandbox.loophook(&run).exits(1).says("blocked").says("Is `mul` for floats too?");
    let requests = model.requests();
    assert!(requests[3].latest().contains("test_mul PASSED"), "{}", requests[3].latest());
    assert!(requests[4].latest().contains("approval"), "{}", requests[4].latest());
}
