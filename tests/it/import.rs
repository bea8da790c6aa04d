//! `import`, and the hints that lead to it.

use serde_json::json;

use crate::support::Sandbox;

const TYPES: &str = include_str!("../fixtures/hand-written/types-clean/SKILL.md");
const REVIEW: &str = include_str!("../fixtures/hand-written/review-clean/SKILL.md");
const TYPES_AT: &str = ".claude/skills/me/loop/types-clean/SKILL.md";
const REVIEW_AT: &str = ".claude/skills/me/loop/review-clean/SKILL.md";
const IMPORTED: &str = ".claude/skills/me-loop-types-clean/SKILL.md";

fn with_both() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(TYPES_AT, TYPES);
    sandbox.write(REVIEW_AT, REVIEW);
    sandbox
}

#[test]
fn a_french_list_becomes_a_loop_and_keeps_its_cycle_and_its_original() {
    let sandbox = with_both();
    let output = sandbox.loophook(&["import", TYPES_AT, "--json"]).ok().json();
    let imported = &output["imported"][0];
    let script = TYPES.split("```").nth(1).unwrap().strip_prefix("bash").unwrap().trim();
    for (key, value) in [
        ("goal", json!("le paquet `api` passe le typage strict")),
        ("check_command", json!(script)),
        ("exit_when", json!("TYPE_ERRORS == 0 and FILES_SEEN >= 1")),
        ("max_iterations", json!(6)),
        ("trigger", json!("stop-hook")),
    ] {
        assert_eq!(imported["loop"][key], value, "{key}");
    }
    assert!(imported["warnings"][0].as_str().unwrap().contains("could pass when nothing ran"));
    let (skill, cycle) = (sandbox.read(IMPORTED), &TYPES[TYPES.find("## Cycle").unwrap()..]);
    assert!(skill.ends_with(&format!("-->\n\n{cycle}")), "{skill}");
    assert_eq!(sandbox.read(TYPES_AT), TYPES);
    let listed = sandbox.loophook(&["list", "--json"]).ok().json();
    assert_eq!(listed["loops"][0]["check"], script);
}

#[test]
fn prose_is_refused_with_its_line_and_the_flag_that_replaces_it() {
    let sandbox = with_both();
    let refusal = sandbox.loophook(&["import", REVIEW_AT]).exits(1);
    refusal.says("SKILL.md:10: `exit_when` is prose").says("--exit-when 'exit == 0'");
    assert!(!sandbox.exists(".claude/skills/me-loop-review-clean"));

    let again = sandbox.loophook(&["import", REVIEW_AT, "--exit-when", "exit == 0"]).ok();
    again.says("./scripts/review.sh").says("8 passes, self-pace");
}

#[test]
fn a_folder_is_imported_as_far_as_it_can_be_and_other_skills_are_left_alone() {
    let sandbox = with_both();
    sandbox.write(".claude/skills/haiku/SKILL.md", "---\nname: haiku\n---\nWrite one.");
    sandbox.loophook(&["install", "--project"]).ok();
    let output = sandbox.loophook(&["import", ".", "--json"]).exits(1).json();
    let count = |key: &str| output[key].as_array().unwrap().len();
    assert_eq!((count("imported"), count("refused")), (1, 1), "{output:#}");
    sandbox.loophook(&["import", ".", "--check", "true"]).exits(1).says("holds 2 loops");
}

#[test]
fn an_edited_import_is_not_overwritten_and_a_dry_run_writes_nothing() {
    let sandbox = with_both();
    sandbox.loophook(&["import", TYPES_AT, "--dry-run"]).ok().says("Would import");
    assert!(!sandbox.exists(IMPORTED));
    sandbox.write(IMPORTED, "mine");
    sandbox.loophook(&["import", TYPES_AT]).exits(1).says("--force");
    assert_eq!(sandbox.read(IMPORTED), "mine");
}

#[test]
fn a_shim_of_the_same_name_is_pointed_out_and_kept() {
    let sandbox = with_both();
    let shim = sandbox.write(".claude/commands/me/loop/types-clean.md", "Read the skill.");
    sandbox.loophook(&["import", TYPES_AT]).ok().says(&format!("the shim {}", shim.display()));
    assert!(shim.exists());
}

#[test]
fn a_loop_from_the_users_folder_stays_global() {
    let sandbox = Sandbox::new();
    let source = sandbox.write(sandbox.home.join(TYPES_AT), TYPES);
    sandbox.loophook(&["import", source.to_str().unwrap()]).ok();
    assert!(sandbox.home.join(IMPORTED).exists() && !sandbox.exists(IMPORTED));
}

#[test]
fn a_hand_written_loop_is_pointed_out_until_it_is_imported() {
    let sandbox = with_both();
    let hint = format!("loophook import {TYPES_AT}");
    sandbox.loophook(&["list"]).ok().says(&hint);
    sandbox.loophook(&["doctor"]).says(&hint);
    sandbox.sh(&hint).ok();
    sandbox.loophook(&["list"]).ok().never_says(&hint).says(REVIEW_AT);
}

#[test]
fn skills_that_name_a_real_check_convert_and_keep_their_tools() {
    let sandbox = Sandbox::new();
    sandbox.write("old/links/SKILL.md", include_str!("../fixtures/hand-written/links/SKILL.md"));
    sandbox.write("old/types/SKILL.md", include_str!("../fixtures/hand-written/types/SKILL.md"));
    let output =
        sandbox.loophook(&["import", "old", "--json"]).ok().never_says("allowed-tools").json();
    let [links, types] = [0, 1].map(|at| &output["imported"][at]["loop"]);
    assert_eq!(links["exit_when"], "DEAD == 0 and LINKS > 0");
    assert!(links["check_command"].as_str().unwrap().starts_with("echo \"LINKS="));
    assert_eq!(types["exit_when"], "exit == 0 and TYPES_EXIT == 0");
    assert!(types["check_command"].as_str().unwrap().starts_with("make types; RC=$?"));
    let skill = sandbox.read(".claude/skills/me-loop-types/SKILL.md");
    assert!(skill.contains("Bash(make types:*)") && skill.contains("Bash(loophook arm types)"));
}
