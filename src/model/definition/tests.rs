use serde_json::json;

use super::Definition;

fn with(assignments: &[&str]) -> anyhow::Result<Definition> {
    let mut definition = Definition::default();
    for assignment in ["goal=Green", "check_command=true"].iter().chain(assignments) {
        definition.set(assignment)?;
    }
    definition.validate()?;
    Ok(definition)
}

#[test]
fn set_takes_dotted_keys_and_yaml_values() {
    let set =
        ["budget.tokens=50k", "allow=[a, 'b c']", "checker=true", "max_iterations=3", "timeout=5"];
    let expected = json!({
        "goal": "Green", "check_command": "true", "max_iterations": 3, "timeout": "5s",
        "budget": {"tokens": "50000"}, "allow": ["a", "b c"], "checker": true,
    });
    assert_eq!(with(&set).unwrap().written_keys().unwrap(), expected);
}

#[test]
fn set_leaves_text_as_text() {
    for text in ["[ -f done ]", "Fix #12: it's broken", "{ a; }", "1.10", "\"$X\" run"] {
        assert_eq!(with(&[&format!("goal={text}")]).unwrap().goal, text);
    }
    assert_eq!(with(&["goal='quoted'"]).unwrap().goal, "quoted");
}

#[test]
fn mistakes_name_their_remedy() {
    for (assignment, remedy) in [
        ("max_iteration=5", "did you mean `max_iterations`"),
        ("budget.token=5", "did you mean `tokens`"),
        ("max_iterations=0", "between 1 and 1000"),
        ("mode=open", "needs a `budget` and a `standard`"),
        ("detect=[test, typos]", "not one of: test, lint, types"),
        ("timeout=7h", "must not exceed 6h"),
        ("metrics.n=errors", "needs a group"),
        ("checks=[{name: a, command: b}]", "cannot stand beside `checks`"),
    ] {
        let error = format!("{:#}", with(&[assignment]).unwrap_err());
        assert!(error.contains(remedy), "{assignment}: {error}");
    }
}
