//! The skills as shipped.

use serde_json::json;

use crate::support::{Sandbox, say, shell, tool};

const SKILLS: [&str; 10] = [
    "me:create-loop",
    "me:goalkeeper",
    "me:loop:ci-until-green",
    "me:loop:lint-clean",
    "me:loop:review-until-clean",
    "me:loop:test-until-green",
    "me:run-loop",
    "me:run-plan",
    "me:setup-loop",
    "me:sync-loop",
];

fn installed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_lists_every_skill_and_agent() {
    let sandbox = installed();
    let run = sandbox.claude("Hello.", []).run();
    assert_eq!(run.output.code, Some(0), "{:#?}", run.output);
    let init = run.events().into_iter().find(|event| event["subtype"] == "init").unwrap();
    let offered = run.model.heard();
    for skill in SKILLS {
        let folder = skill.replace(':', "-");
        assert!(init["skills"].as_array().unwrap().contains(&json!(folder)), "{skill}: {init:#}");
        assert!(offered.contains(&format!("({skill}): ")), "{skill} has no description: {offered}");
    }
    for agent in ["loop-maker", "loop-checker", "loop-monitor"] {
        assert!(init["agents"].as_array().unwrap().contains(&agent.into()), "{agent}: {init:#}");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn goalkeeper_holds_the_stop_by_its_own_hooks_and_ends_on_a_pass_that_gains_nothing() {
    let mut sandbox = installed();
    std::fs::remove_file(sandbox.project.join(".claude/settings.json")).unwrap();
    sandbox.set_env("MAX_RETRIES", 7);
    let checks = "checks=[{name: a, command: test -f a}, {name: b, command: test -f b}]";
    sandbox.loophook(&["new", "goalkeeper", "--preset", "goalkeeper", "--set", checks]).ok();
    let steps = [shell("loophook arm goalkeeper"), shell("touch a"), say("A."), shell("touch c")];
    let run = sandbox.claude("/me:goalkeeper @boucle", steps).allow("Edit").run();

    let status = sandbox.loophook(&["status", "--json"]).json()["runs"][0].clone();
    let seen = [&status["state"], &status["iteration"], &status["max_iterations"]];
    assert_eq!(json!(seen), json!(["stalled", 2, 7]), "{}", run.model.heard());
    assert!(sandbox.read("goalkeeper/EXIT_SUMMARY.md").contains("stalled"));
}

#[test]
#[ignore = "needs Claude Code"]
fn run_loop_finds_a_loop_and_starts_it_and_each_stop_counts_once() {
    let sandbox = installed();
    sandbox.loophook(&["new", "green", "--goal", "Make it green", "--check", "test -f a"]).ok();
    let start = tool("Skill", json!({"skill": "me:loop:green"}));
    let fix = tool("Write", json!({"file_path": sandbox.project.join("a"), "content": ""}));
    let steps = [shell("loophook list --json"), start, say("Not yet."), fix];
    let run = sandbox.claude("/me:run-loop go green", steps).allow("Skill,Write").run();

    assert!(run.model.requests()[1].latest().contains("Make it green"));
    let status = sandbox.loophook(&["status", "--json"]).json()["runs"][0].clone();
    assert_eq!(json!([status["state"], status["iteration"]]), json!(["passed", 2]));
}

#[test]
fn lint_clean_runs_the_projects_linter() {
    let sandbox = installed();
    sandbox.write("Makefile", "test:\n\ttrue\nlint:\n\t! grep -n TODO code\n");
    sandbox.write("code", "TODO\n");
    sandbox.loophook(&["arm", "lint-clean", "--session", "s"]).ok().says("make lint");
    sandbox.loophook(&["check"]).exits(1);
    sandbox.write("code", "done\n");
    sandbox.loophook(&["check"]).ok().says("passed");
}

#[test]
fn no_skill_pre_approves_a_verb_that_runs_a_command_of_the_agents() {
    let sandbox = installed();
    let rules = sandbox.sh("grep -rhoE 'Bash\\(loophook[^)]*\\)' .claude").ok().stdout;
    assert!(rules.contains("Bash(loophook arm goalkeeper)"), "{rules}");
    for verb in ["*", "arm", "new", "run", "prove", "import", "review", "task *", "task allow"] {
        let is_open =
            |rule: &&str| rule.contains(&format!("(loophook {verb}")) && rule.contains('*');
        assert_eq!(rules.lines().find(is_open), None);
    }
}
