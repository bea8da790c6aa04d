//! `new` and `list`.

use serde_json::Value;

use crate::support::Sandbox;

const GREEN: &str = ".claude/skills/me-loop-green/SKILL.md";

fn listed(sandbox: &Sandbox, name: &str) -> Value {
    let loops = sandbox.loophook(&["list", "--json"]).ok().json()["loops"].take();
    loops.as_array().unwrap().iter().find(|row| row["name"] == name).unwrap().clone()
}

#[test]
fn a_new_loop_is_a_skill_with_its_hooks_and_steps() {
    let sandbox = Sandbox::new();
    let new =
        ["new", "green", "--check", "make test", "--set", "budget.tokens=50k", "--steps", "-"];
    let said = sandbox.loophook_with_input(&new, "\u{feff}- Mend it.\r\n- Again.\r\n").ok();
    said.says("10 passes").says("loophook install").says("/me:loop:green").never_says("warning");
    let skill = sandbox.read(GREEN);
    for part in [
        "---\nname: me:loop:green\n",
        "\n- Bash(loophook arm green)\n",
        "\n  Stop: [{\"hooks\":[{\"type\":\"command\",\"command\":\"loophook hook --route skill:green\"",
        "\n  check_command: make test\n",
        "<!-- /loophook -->\n\n- Mend it.\n- Again.\n",
    ] {
        assert!(skill.contains(part), "{part:?} is not in:\n{skill}");
    }
    assert_eq!(listed(&sandbox, "green")["goal"], "Make `make test` pass");
}

#[test]
fn awkward_text_stays_text_and_out_of_the_body() {
    let sandbox = Sandbox::new();
    let (goal, check) = ("- it's #12: !`touch x`\n---\nmax_iterations: 99 é", "[ \"$A\" = 'b' ]");
    sandbox.loophook(&["new", "green", "--goal", goal, "--check", check]).ok();
    let row = listed(&sandbox, "green");
    assert_eq!([&row["goal"], &row["check"]], [goal, check]);
    assert_eq!(row["max_iterations"], 10);
    assert!(!sandbox.read(GREEN).split_once("<!-- loophook -->").unwrap().1.contains("touch"));
}

#[test]
fn a_loop_is_replaced_only_by_force() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "green", "--check", "make a"]).ok();
    sandbox.loophook(&["new", "green", "--check", "make b"]).exits(1).says("--force");
    assert_eq!(listed(&sandbox, "green")["check"], "make a");
    sandbox.loophook(&["new", "me:loop:green", "--check", "make b", "--force"]).ok();
    assert_eq!(listed(&sandbox, "green")["check"], "make b");
}

#[test]
fn mistakes_are_named_and_write_nothing() {
    let sandbox = Sandbox::new();
    for (args, code, remedy) in [
        ("../up --check make", 2, "cannot name a loop"),
        ("a --check make --exit-when fine", 2, "write a comparison"),
        ("a --check make --max-iteration 3", 2, "--max-iterations"),
        ("a", 1, "--check CMD"),
        ("a --check make --max-iterations 0", 1, "between 1 and 1000"),
        ("a --check make --set stall_afterr=2", 1, "did you mean `stall_after`"),
    ] {
        sandbox.sh(&format!("loophook new {args}")).exits(code).says(remedy);
    }
    assert!(!sandbox.exists(".claude"));
}

#[test]
fn a_weak_check_draws_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "a", "--check", "make || true"]).ok().says("proves nothing");
    let count = ["new", "b", "--check", "./count", "--exit-when", "ERRORS == 0"];
    sandbox.loophook(&count).ok().says("has no `proof`");
}

#[test]
fn the_projects_loop_wins_over_the_global_one() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["list"]).ok().says("No loops");
    sandbox.loophook(&["new", "green", "--check", "make here"]).ok();
    sandbox.loophook(&["new", "green", "--check", "make all", "--global"]).ok().says("wins");
    sandbox
        .sh("mkdir sub && cd sub && loophook list")
        .ok()
        .says("make here")
        .never_says("make all");
    sandbox.sh("cd && loophook list").ok().says("global").says("make all");
}

#[test]
fn a_damaged_loop_is_listed_with_its_line_beside_the_sound_ones() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install"]).ok();
    sandbox.write(GREEN, "---\nloop:\n  goal: Green\n  check_comand: make\n---\n");
    let said = sandbox.loophook(&["list"]).ok().says("the project's test command");
    said.says("SKILL.md:4: unknown key `check_comand`; did you mean `check_command`?");
}

#[test]
fn new_warns_of_a_check_that_would_not_run_as_meant() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "a", "--check", "no-such-tool src"]).ok().says("is not installed");
    sandbox.loophook(&["new", "b", "--check", "! grep -q “TODO” a.py"]).ok().says("U+201C");
    sandbox.sh("mkdir web && cd web && loophook new c --check false").ok().says("`cd web &&`");
}

#[test]
fn a_guessed_command_leads_to_the_one_that_is_meant() {
    Sandbox::new().loophook(&["stop"]).exits(2).says("'disarm'").never_says("restore");
}
