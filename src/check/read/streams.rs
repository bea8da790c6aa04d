//! Undoes the framing of programs that run several packages side by side, so that each package's
//! output stands in one piece, as its runner printed it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::scan::Scan;

/// `None` if the text has no framing.
pub fn untangle(text: &str) -> Option<String> {
    if text.contains("\"Action\":\"") {
        Some(go_events(text))
    } else if text.contains_any(&[" workspace projects\n", "Packages in scope: "]) {
        Some(prefixed_lines(text))
    } else {
        None
    }
}

/// `go test -json`
fn go_events(text: &str) -> String {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Event {
        #[serde(alias = "ImportPath")]
        package: String,
        #[serde(default)]
        output: String,
    }

    let mut packages = BTreeMap::<String, String>::new();
    let mut unframed = String::new();
    for line in text.split_inclusive('\n') {
        match serde_json::from_str::<Event>(line) {
            Ok(Event { package, output }) => {
                packages.entry(package.before(" ").to_owned()).or_default().push_str(&output);
            }
            Err(_) => unframed.push_str(line),
        }
    }
    packages.into_values().chain([unframed]).collect()
}

/// pnpm's `packages/api test: …` and turbo's `api:test: …`. Each first announces its prefix.
fn prefixed_lines(text: &str) -> String {
    let mut tasks = BTreeMap::<&str, String>::new();
    let mut unframed = String::new();
    for line in text.split_inclusive('\n') {
        let announced = line.split_once("$ ").or(line.split_once(": cache "));
        if let Some((prefix, _)) =
            announced.filter(|(prefix, _)| prefix.split([' ', ':']).count() > 1)
        {
            tasks.entry(prefix).or_default();
        }
        match line.split_once(": ").and_then(|(prefix, rest)| Some((tasks.get_mut(prefix)?, rest)))
        {
            Some((output, rest)) => output.push_str(rest),
            None => unframed.push_str(line),
        }
    }
    tasks.into_values().chain([unframed]).collect()
}
