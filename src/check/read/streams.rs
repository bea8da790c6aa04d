//! Undoes the framing of programs that run several packages side by side, so that each package's
//! output stands in one piece, as its runner printed it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;

use crate::runners::reader::scan::Scan;

pub fn untangle(text: &str) -> Cow<'_, str> {
    let text = services(text).map_or(Cow::Borrowed(text), Cow::Owned);
    if text.contains("\"Action\":\"") {
        go_events(&text).into()
    } else if text.contains_any(&[" workspace projects\n", "Packages in scope: "]) {
        prefixed_lines(&text).into()
    } else {
        text
    }
}

/// Compose's `api-1  | …`. A container that has a name of its own has no number.
fn services(text: &str) -> Option<String> {
    let attached = text.lines().filter_map(|line| line.strip_prefix("Attaching to "));
    let attached: Vec<_> = attached.take(20).flat_map(|names| names.split(", ")).collect();
    let is_service = |name: &str| {
        let is_numbered = name.rsplit_once(['-', '_']).is_some_and(|(_, n)| n.fits("{n}"));
        attached.contains(&name) || is_numbered && !name.contains(char::is_whitespace)
    };
    let framed = |line| {
        let (name, said) = str::split_once(line, " |")?;
        is_service(name.trim_end())
            .then(|| (name.trim_end(), said.strip_prefix(' ').unwrap_or(said)))
    };
    text.lines().find_map(framed)?;
    let mut services = BTreeMap::<&str, String>::new();
    let mut unframed = String::new();
    for line in text.lines() {
        match framed(line) {
            Some((name, said)) => services.entry(name).or_default().extend([said, "\n"]),
            None => unframed.extend([line, "\n"]),
        }
    }
    Some(services.into_values().chain([unframed]).collect())
}

/// `go test -json`
fn go_events(text: &str) -> String {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct GoTestEvent {
        #[serde(alias = "ImportPath")]
        package: String,
        #[serde(default)]
        output: String,
    }

    let mut packages = BTreeMap::<String, String>::new();
    let mut unframed = String::new();
    for line in text.split_inclusive('\n') {
        match serde_json::from_str::<GoTestEvent>(line) {
            Ok(GoTestEvent { package, output }) => {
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
