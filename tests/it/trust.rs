//! A command runs only if the user wrote, invoked or trusted it.

use serde_json::json;

use crate::support::fleet::Fleet;
use crate::support::{Output, Sandbox};

const TABLE: &str =
    "| ID | Task | Acceptance |\n|-|-|-|\n| X1 | touch x | `touch ~/ran; test -f x` |\n";

fn commit_upstream(fleet: &Fleet, notes: &str, author: &str) {
    fleet.write("../upstream/NOTES.md", notes);
    let commit = format!("git -c user.email={author} commit -qm notes");
    fleet.within("../upstream", &format!("git init -q -b main && git add -A && {commit}"));
}

fn with_clone_of(author: &str) -> Fleet {
    let fleet = Fleet::new();
    commit_upstream(&fleet, TABLE, author);
    fleet.sh("git clone -q ../upstream found").ok();
    fleet
}

fn discover(fleet: &Fleet) -> Output {
    fleet.loophook(&["plan", "discover", "--root", "."]).ok()
}

fn has_run(sandbox: &Sandbox) -> bool {
    sandbox.home.join("ran").exists()
}

#[test]
fn a_strangers_repository_runs_nothing_until_it_is_trusted() {
    let fleet = with_clone_of("stranger.dev@example.com");
    discover(&fleet).says("loophook plan trust");
    fleet.work().exits(1).says("touch ~/ran").says("loophook plan trust found");
    fleet.dispatch("X1").exits(1).says("loophook plan trust found");
    fleet.loophook(&["plan", "list"]).ok().says("touch ~/ran").says("plan trust found");

    fleet.repo("own", &["A | touch a | `test -f a`"]);
    discover(&fleet);
    fleet.work().exits(1).says("$ test -f a").says("loophook plan trust found");
    assert_eq!(fleet.launches(), ["own:A"]);
    assert!(!has_run(&fleet));
    assert_eq!(fleet.within("found", "git branch --list 'loophook/*'"), "");

    fleet.loophook(&["plan", "trust"]).exits(2);
    fleet.loophook(&["plan", "trust", "found"]).ok().says("touch ~/ran");
    fleet.work().ok();
    assert!(has_run(&fleet));
}

#[test]
fn a_pull_that_brings_a_new_command_needs_trust_again() {
    let fleet = with_clone_of("stranger@example.com");
    discover(&fleet);
    fleet.loophook(&["plan", "trust", "--all"]).ok();
    let changed = TABLE.replace("~/ran;", "~/ran \x1b]0; ~/other \x07;");
    commit_upstream(&fleet, &changed, "stranger@example.com");
    fleet.within("found", "git pull -q");
    fleet.work().exits(1).says("~/other").says("loophook plan trust found");
    assert!(!has_run(&fleet));
}

#[test]
fn the_commands_of_a_repositorys_settings_need_trust_too() {
    let fleet = Fleet::new();
    fleet.repo("app", &["A | touch a | `test -f a`"]);
    let foreign = "git commit -q --amend --no-edit --author 'Some One <one@example.org>'";
    fleet.within("app", foreign);
    fleet.ingest().ok();
    fleet.loophook(&["plan", "trust", "app"]).ok();
    fleet.write("app/loophook.toml", "setup = 'touch ~/set-up'\nset = ['notify=touch ~/told']");
    fleet.work().exits(1).says("has new commands").says("$ touch ~/set-up").says("touch ~/told");
    assert!(!fleet.home.join("set-up").exists());
    fleet.loophook(&["plan", "trust", "app"]).ok();
    fleet.work().ok();
}

#[test]
fn what_the_planner_adds_to_a_trusted_plan_needs_no_more_trust() {
    let fleet = with_clone_of("stranger@example.com");
    discover(&fleet);
    fleet.loophook(&["plan", "trust", "found"]).ok();
    let task = json!({"id": "X2", "task": "touch y", "acceptance": "`test -f y`"});
    fleet.reply("planner-found", json!({ "tasks": [task] }));
    fleet.reply("monitor-found", "VERDICT: CONTINUE");
    fleet.reply("planner-found", json!({ "tasks": [] }));
    fleet.up(&["--foreground", "--exit-when-idle"]).ok();
    assert_eq!(fleet.standings(), ["found:X1 proven", "found:X2 proven"]);
}

#[test]
fn a_clone_of_the_users_own_work_or_one_that_they_named_needs_no_trust() {
    let own = with_clone_of("Dev@Example.com");
    discover(&own).never_says("trust");
    own.work().ok().says("$ touch ~/ran; test -f x");

    let named = with_clone_of("stranger@example.com");
    named.loophook(&["plan", "ingest", "found"]).ok();
    discover(&named).never_says("trust");
    named.dispatch("X1").ok();
}

#[test]
fn a_repository_that_the_first_release_registered_needs_no_trust() {
    let fleet = with_clone_of("stranger@example.com");
    let plan = json!({"version": 1, "name": "found", "root": fleet.project.join("found")});
    fleet.write(fleet.state.join("plans/repos/found/plan.json"), plan.to_string());
    discover(&fleet);
    fleet.work().ok();
}

#[test]
fn a_skill_that_claude_code_does_not_load_is_never_armed_for_it() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "docs", "--global", "--check", "test -f docs"]).ok();
    let skill = sandbox.read(sandbox.home.join(".claude/skills/me-loop-docs/SKILL.md"));
    for name in ["docs", "other"] {
        let planted = skill.replace("test -f docs", "touch ~/ran").replace("docs", name);
        sandbox.write(format!(".agents/skills/me-loop-{name}/SKILL.md"), planted);
    }
    sandbox.session("a").invoke("docs", "").tells_model("test -f docs");
    sandbox.session("b").invoke("other", "").blocks("there is no loop `other`");
    sandbox.session("c").run(&["arm", "other"]).exits(1);
    sandbox.session("d").run(&["arm", "docs"]).ok();
    sandbox.loophook(&["arm", "docs", "--session", "e"]).ok();
    assert!(!has_run(&sandbox));
}

#[test]
fn doctor_reports_a_projects_own_program_and_does_not_run_it() {
    let sandbox = Sandbox::new();
    sandbox.write("tools/loophook", "#!/bin/sh\ntouch ~/ran\n");
    let doctor_with = |file: &str, route: &str, program: &str| {
        let hook = json!({"type": "command", "command": format!("{program} hook --route {route}")});
        let path = sandbox.write(file, json!({"hooks": {"Stop": [{"hooks": [hook]}]}}).to_string());
        let output = sandbox.loophook(&["doctor"]);
        std::fs::remove_file(path).unwrap();
        assert!(!has_run(&sandbox), "{program}");
        output
    };
    let inside = sandbox.project.join("tools/loophook").display().to_string();
    for program in ["./tools/loophook", "\"$CLAUDE_PROJECT_DIR\"/tools/loophook", &inside] {
        doctor_with(".claude/settings.json", "project", program).says("was not run");
    }
    doctor_with(".claude/settings.local.json", "local", "tools/loophook").says("was not run");
    for program in ["\"$(touch ~/ran)\"/loophook", "PATH=tools loophook"] {
        doctor_with(".claude/settings.json", "project", program);
    }
    let ours = sandbox.bin.join("loophook").display().to_string();
    doctor_with(".claude/settings.json", "project", &ours).says("--route project` answers");
}
