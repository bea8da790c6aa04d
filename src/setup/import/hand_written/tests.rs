use proptest::prelude::*;
use serde_json::json;

use super::read;
use crate::testing::seeded;

const LIST: &str = "---\nname: x\ndescription: Loop: fix it\n  today\n---\n## Definition\n\
                        - **goal**: Green\n- **check_command**: `make | tee log` (slow)\n\
                        - **max_iterations**: 4 passes\n- **scope**: api\n\n\
                        ## Cycle\n- **Execution**: fix\n- **Goal**: again\n";

#[test]
fn what_is_not_definition_stays_in_the_steps() {
    let converted = read("x", LIST, &[]).unwrap().converted;
    assert_eq!(converted.description, "Loop: fix it today");
    let steps =
        "## Definition\n- **scope**: api\n\n## Cycle\n- **Execution**: fix\n- **Goal**: again";
    assert_eq!(converted.steps, steps);
}

#[test]
fn every_layout_gives_the_same_definition() {
    let expected = json!({
        "goal": "Green", "check_command": "make | tee log", "max_iterations": 4,
        "trigger": "self-pace",
    });
    for source in [
        LIST,
        &LIST.replace('\n', "\r\n"),
        "Objectif : Green\nCheck command: make | tee log\nItérations max : **4**",
        &LIST.replace("max_iterations", "maxIterations"),
        &LIST.replace("`make", "`$ make"),
        "goal: Green\ncheck: $ make | tee log\nmax passes: 4",
        "goal: Green\ncheck: see below\nmax passes: 4\n## Check script\n```\n$ make | tee log\n```",
        "|Key|Value|\n|-|-|\n|goal|Green|\n|check|`make \\| tee log`|\n|max_iterations|4|",
        "* goal:\n  Green\n* `check_command`:\n\n  ```sh\n  make | tee log\n  ```\n* max passes: 4\n\
             ```sh\nother\n```",
    ] {
        let definition = read("x", source, &[]).unwrap().converted.definition;
        assert_eq!(definition.written_keys().unwrap(), expected, "{source}");
    }
}

#[test]
fn a_doubtful_value_is_refused_with_its_line_unless_a_flag_replaces_it() {
    for (from, to, key, line) in [
        ("4 passes", "4 to 6", "max_iterations", 9),
        ("4 passes", "unlimited", "max_iterations", 9),
        ("`make | tee log` (slow)", "make sure the tests pass", "check_command", 8),
        ("`make | tee log` (slow)", "npm test in api folder", "check_command", 8),
        ("`make | tee log` (slow)", "npm test (api only)", "check_command", 8),
        ("`make | tee log` (slow)", "\n```\n$ make\nok\n```", "check_command", 8),
        ("(slow)", "then `make lint`", "check_command", 8),
        ("**scope**: api", "**trigger**: cron", "trigger", 10),
        ("**scope**: api", "**budget**: 5 euros", "budget", 10),
        ("**scope**: api", "**goal**: Red", "goal", 7),
    ] {
        let source = LIST.replace(from, to);
        let mistake = read("x", &source, &[]).unwrap_err();
        assert!(mistake.line == line && mistake.message.contains(key), "{to}: {mistake:?}");
        assert!(read("x", &source, &[key]).is_ok(), "{to}");
    }
}

#[test]
fn a_budget_is_kept() {
    for (field, budget) in [
        ("**budget** : 50k tokens ou 2 heures", json!({"tokens": "50000", "time": "2h"})),
        ("budget_tokens: 50,000", json!({"tokens": "50000"})),
        ("budget: two hours", json!({"time": "2h"})),
        ("budget: none", json!(null)),
    ] {
        let source = LIST.replace("**scope**: api", field);
        let definition = read("x", &source, &[]).unwrap().converted.definition;
        assert_eq!(definition.written_keys().unwrap()["budget"], budget, "{field}");
    }
}

#[test]
fn an_unrelated_block_is_not_the_check() {
    for value in ["`make lint` and `make test`", "the tests pass", "see below"] {
        for heading in ["## If the check fails", "## Rollback script"] {
            let source = format!("- goal: g\n- check: {value}\n\n{heading}\n```sh\ngit stash\n```");
            assert_eq!(read("x", &source, &[]).unwrap_err().line, 2, "{source}");
        }
    }
}

#[test]
fn a_script_under_a_subheading_is_the_check_unless_it_is_one_of_several_stages() {
    let skill = |value: &str, rest: &str| {
        let script = "### Why\n```sh\nmake a\n```";
        read("x", &format!("## Definition\n- goal: g\n- check: {value}\n\n{script}\n{rest}"), &[])
    };
    let draft = skill("see below", "## Cycle\n```sh\ngit stash\n```").unwrap();
    assert_eq!(draft.converted.definition.check_command.as_deref(), Some("make a"));
    assert!(skill("the script below, then an agent judges", "").is_err());
    assert!(skill("see below", "### Second\n```sh\nmake b\n```").is_err());
}

#[test]
fn what_is_left_out_is_noted() {
    for (from, to, noted) in [
        ("name: x", "disable-model-invocation: true", "`disable-model-invocation`"),
        ("**scope**: api", "exit_when: `A=0` (a clean tree)", "\"(a clean tree)\""),
        ("(slow)", "(from the api folder)", "\"(from the api folder)\""),
        ("4 passes", "4 (then ask Bob)", "\"(then ask Bob)\""),
        ("**scope**: api", "budget: 50k tokens or $5", "\"$5\""),
        ("**scope**: api", "budget: deux heures", "\"deux heures\""),
    ] {
        let notes = read("x", &LIST.replace(from, to), &[]).unwrap().notes;
        assert!(notes.iter().any(|note| note.contains(noted)), "{to}: {notes:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damage_never_invents_a_command(at in 0..LIST.len(), noise in "[-:\n *#|·é]{1,3}|```") {
        let source = format!("{}{noise}{}", &LIST[..at], &LIST[at..]);
        if let Ok(draft) = read("x", &source, &[]) {
            let command = draft.converted.definition.check_command.unwrap_or_default();
            prop_assert!(command.split(' ').all(|word| source.contains(word)), "{}", command);
        }
    }
}
