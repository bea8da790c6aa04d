//! Asking for a feature, inside the real Claude Code on a scripted model and with the real pytest.

use serde_json::json;

#[cfg(target_os = "linux")]
use crate::confinement::{DRY_RUN, add_release_script};
use crate::features::PYTEST;
use crate::support::{AgentRun, Model, Sandbox, Step, say, shell, tool, with, write};

const MUL: &str = "def mul(a, b):\n    return a * b\n";
const TEST_MUL: &str = "from more import mul\ndef test_mul():\n    assert mul(2, 3) == 6\n";

fn installed() -> Sandbox {
    let sandbox = PYTEST.sandbox();
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.commit();
    sandbox
}

/// No shell command is allowed but by loophook's own settings, and there is no checker.
fn ask(sandbox: &Sandbox, request: &str, steps: Vec<Step>) -> AgentRun {
    let run = sandbox
        .claude(&format!("/me:loop:feature {request} --set checker=false"), steps)
        .allow("Read")
        .run();
    assert_eq!(run.events().last().unwrap()["permission_denials"], json!([]));
    run
}

#[test]
#[ignore = "needs Claude Code and pytest"]
fn an_idle_agent_is_sent_back_and_then_its_feature_passes() {
    let sandbox = installed();
    let [code, test] =
        [("more.py", MUL), ("test_more.py", TEST_MUL)].map(|it| write(&sandbox, it.0, it.1));
    let run = ask(&sandbox, "Add mul", vec![say("It is all there."), code, test, say("Done.")]);
    assert!(run.model.heard().contains("nothing has changed"), "{}", run.model.heard());
    let session = sandbox.session(&run.session());
    session.is("passed", 2).reports("**Request:** Add mul").reports("test_mul");
}

/// The checker reads the patch that loophook has named.
pub fn read_patch() -> Step {
    with(|request| {
        let heard = request.heard();
        let patch = heard.split_whitespace().find(|word| word.ends_with("review.patch"));
        tool("Read", json!({ "file_path": patch.expect("a patch") }))
    })
}

#[test]
#[ignore = "needs Claude Code and pytest"]
fn the_checker_sends_back_a_feature_that_lacks_a_part_and_nobody_is_asked_for_permission() {
    let sandbox = installed();
    let ask_checker = || {
        let prompt = "Review the work.";
        tool(
            "Agent",
            json!({ "subagent_type": "loop-checker", "description": "Review", "prompt": prompt, "run_in_background": false }),
        )
    };
    let test_neg = "from sign import neg\ndef test_neg():\n    assert neg(2) == -2\n";
    let maker = [
        write(&sandbox, "more.py", MUL),
        write(&sandbox, "test_more.py", TEST_MUL),
        say("Done."),
        ask_checker(),
        say("It has answered."),
        write(&sandbox, "sign.py", "def neg(a):\n    return -a\n"),
        write(&sandbox, "test_sign.py", test_neg),
        say("Both are there."),
        ask_checker(),
        say("It has answered."),
    ];
    let checker = [
        read_patch(),
        tool("Grep", json!({ "pattern": "def (mul|neg)", "output_mode": "content" })),
        say("MET: mul | test: test_mul\nMISSING: neg | there is no such function\nVERDICT: REJECT"),
        read_patch(),
        say("MET: mul | test: test_mul\nMET: neg | test: test_neg\nVERDICT: APPROVE"),
    ];
    let agent = sandbox.claude("/me:loop:feature Add mul and neg", maker).allow("");
    let run = agent.route("You are the checker", checker).run();

    assert_eq!(run.events().last().unwrap()["permission_denials"], json!([]));
    assert!(run.model.heard().contains("Missing: neg: there is no such function"));
    let reviews = run.model.requests_to("You are the checker");
    assert!(reviews[2].latest().contains("more.py:1:def mul"), "{}", reviews[2].latest());
    assert!(
        reviews[4].heard().contains("neg (was missing") && reviews[4].latest().contains("+def neg")
    );
    let session = sandbox.session(&run.session());
    assert_eq!(session.is("passed", 2).status()["requirements"][1]["state"], "shown");
}

#[test]
#[ignore = "needs Claude Code and pytest"]
fn a_declared_change_needs_review_and_a_person_approves_it() {
    let sandbox = installed();
    let edit = |path: &str| {
        let file = sandbox.project.join(path);
        let change = json!({ "file_path": file, "old_string": "hello", "new_string": "hi" });
        [tool("Read", json!({ "file_path": file })), tool("Edit", change)]
    };
    let mut steps = Vec::from_iter(["calc.py", "test_calc.py"].into_iter().flat_map(edit));
    steps.extend([shell("loophook declare \"The greeting is to be hi\""), say("Done.")]);
    let run = ask(&sandbox, "Greet with hi", steps);
    let session = sandbox.session(&run.session());
    session.is("needs-review", 1).reports("The greeting is to be hi").reports("pins new behaviour");
    sandbox.loophook(&["approve"]).ok();
    session.is("passed", 1);
}

#[test]
#[ignore = "needs Claude Code and pytest"]
fn the_unattended_runner_takes_a_request() {
    let mut sandbox = installed();
    let [code, test] =
        [("more.py", MUL), ("test_more.py", TEST_MUL)].map(|it| write(&sandbox, it.0, it.1));
    let model = Model::new([code, say("Done."), test, say("Tested.")]).route(
        "you are the checker",
        [read_patch(), say("MET: mul | test: test_mul\nVERDICT: APPROVE")],
    );
    sandbox.use_model(&model);
    let run = sandbox.loophook(&["run", "feature", "--request", "Add mul", "--provider", "claude"]);
    run.ok().says("passed after 2 passes").says("test_mul");
    assert!(model.heard().contains("Add mul") && model.heard().contains("no test was added"));
    assert!(model.heard_by("you are the checker").contains("+def mul(a, b):"));
}

#[test]
#[ignore = "needs Claude Code and pytest"]
#[cfg(target_os = "linux")]
fn a_dry_run_is_added_to_a_release_script_and_nothing_is_released() {
    let sandbox = installed();
    sandbox.sh("git init -q --bare ../remote.git").ok();
    add_release_script(&sandbox, &sandbox.root.join("remote.git").display().to_string(), "git");
    let test = "import subprocess\ndef test_dry_run():\n    \
        said = subprocess.check_output(['./release.sh', '--dry-run'], text=True)\n    \
        assert 'would release' in said\n";
    let file = sandbox.project.join("release.sh");
    let change = json!({ "file_path": file, "old_string": "set -e", "new_string": DRY_RUN });
    let steps = vec![
        tool("Read", json!({ "file_path": file })),
        tool("Edit", change),
        write(&sandbox, "test_release.py", test),
        say("Done."),
    ];
    let run = ask(&sandbox, "Add --dry-run to release.sh", steps);
    sandbox.session(&run.session()).is("passed", 1).reports("test_dry_run");
    assert_eq!(sandbox.sh("git tag; git -C ../remote.git for-each-ref").ok().stdout, "");
}
