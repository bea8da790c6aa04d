//! Reading a journal of version 1, which stored sentences and flags where later ones store facts.
//!
//! Its lines are converted as they are read, and the file stays as it is. Lines that a later
//! release has appended to it, such as an approval, have none of the old keys and pass unchanged.

use serde_json::{Value, json};

use crate::model::edit::Edit;
use crate::model::journal::Entry;

pub fn entry(line: &[u8]) -> serde_json::Result<Entry> {
    let mut entry: Value = serde_json::from_slice(line)?;
    let old = entry.clone();
    let obligation = match old["event"].as_str().unwrap_or_default() {
        "must-show" => Some(json!({ "owed": "test", "state": "due" })),
        // Which item the tests showed was not stored, and is not needed to tell that they are spent.
        "credited" => Some(json!({
            "owed": { "test-of-item": "" },
            "state": { "met": { "tests": old["tests"] } },
        })),
        "unshown" => Some(json!({
            "owed": { "test-of-item": old["item"] },
            "state": { "waived": { "reason": old["reason"] } },
        })),
        _ => None,
    };
    if let Some(obligation) = obligation {
        entry = obligation;
        (entry["at"], entry["event"]) = (old["at"].clone(), json!("obligation"));
    }
    if old["event"] == "pass" && old.get("obligations").is_none() {
        entry["obligations"] = obligations(&old).into();
        if old["trials"].is_object() {
            entry["trials"]["looser"] = looser(&old["trials"]).into();
        }
    }
    if let Some(findings) = entry.get_mut("findings").and_then(Value::as_array_mut) {
        for finding in findings.iter_mut().filter_map(Value::as_object_mut) {
            finding.entry("detail").or_insert(json!("recorded"));
        }
    }
    serde_json::from_value(entry)
}

/// Which tests had passed on the old code was not stored. Two gaps say that all of them did.
fn looser(trials: &Value) -> Vec<String> {
    if !matches!(trials["gap"].as_str(), Some("no-code" | "passes-without")) {
        return Vec::new();
    }
    let edits: Vec<Edit> = serde_json::from_value(trials["edits"].clone()).unwrap_or_default();
    let changed = edits.iter().filter(|edit| edit.is_to_old_test() && edit.writes_test());
    changed.map(Edit::label).collect()
}

fn obligations(pass: &Value) -> Vec<Value> {
    let open =
        |owed: &str, objection: Value| json!({ "owed": owed, "state": { "open": objection } });
    let mut obligations = Vec::new();
    if let Some(text) = pass["objection"].as_str() {
        let owed = if text.starts_with("the checker ") {
            "review"
        } else if text.starts_with("the change is not shown") {
            "test"
        } else if pass["attempt"].is_object() {
            "better-number"
        } else {
            "items"
        };
        if owed != "test" {
            obligations.push(open(owed, json!({ "recorded": text })));
        }
    }
    if let Some(gap) = pass["unshown"].as_str() {
        obligations.push(open("test", json!({ "not-shown": gap })));
    }
    if pass["lacks_proof"] == true {
        obligations.push(json!({ "owed": "proof", "state": "left-to-checker" }));
    }
    obligations
}
