//! Imports point one way, as docs/architecture.md says.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

/// The folders whose files import each other without a circle.
const WITHOUT_CIRCLES: &[&str] =
    &["check/read", "syntax/shell", "syntax/source", "change", "tasks"];

const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["hook", "dashboard"],
    &["plans"],
    &["agent"],
    &["setup"],
    &["engine"],
    &["trials"],
    &["report"],
    &["check", "change", "gates", "tree", "tasks", "store"],
    &["hosts"],
    &["model"],
    &["syntax"],
    &["sys"],
];

#[test]
fn no_module_uses_one_above_or_beside_it() {
    let mut files = 0;
    for (depth, layer) in LAYERS.iter().enumerate() {
        for module in *layer {
            let folder = format!("{}/src/{module}", env!("CARGO_MANIFEST_DIR"));
            for file in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
                let Ok(code) = std::fs::read_to_string(file.path()) else { continue };
                files += 1;
                for other in LAYERS[..=depth].concat().into_iter().filter(|other| other != module) {
                    let uses = [":", ";"].map(|next| format!("crate::{other}{next}"));
                    assert!(
                        !uses.iter().any(|path| code.contains(path)),
                        "{:?} uses {other}",
                        file.path()
                    );
                }
            }
        }
    }
    assert!(files > 100, "{files}");
}

#[test]
fn the_files_of_a_folder_import_each_other_without_a_circle() {
    for folder in WITHOUT_CIRCLES {
        let mut left = imports_within(folder);
        assert!(left.values().any(|used| !used.is_empty()), "{folder} has no imports");
        // Files that import nothing, or that nothing imports, are on no circle.
        while let Some(end) = left.iter().find_map(|(module, used)| {
            let is_used = left.values().any(|others| others.contains(module));
            (!is_used || used.iter().all(|it| !left.contains_key(it))).then(|| module.clone())
        }) {
            left.remove(&end);
        }
        assert!(left.is_empty(), "these import each other: {left:#?}");
    }
}

/// For each module in a folder, the others there that its code names. Tests and comments aside.
fn imports_within(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let src = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for file in walkdir::WalkDir::new(src.join(folder)).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(&src).unwrap().to_str().unwrap();
        if let Some(path) = path.strip_suffix(".rs").filter(|path| !path.ends_with("tests")) {
            let module = format!("crate::{}", path.replace(['/', '\\'], "::"));
            let code = std::fs::read_to_string(file.path()).unwrap();
            sources.insert(module.trim_end_matches("::mod").to_owned(), code);
        }
    }
    let aside = Regex::new(r"(?ms)^ *//.*?$|^#\[cfg\(test\)\]\s+mod \w+ \{.*").unwrap();
    let paths = Regex::new(r"((?:\w+::)+)(\{[^;]*\}|\w+|\*)").unwrap();
    let members = Regex::new(r"([\w*]+(?:::\w+)*)(?:::\{[^}]*\}| as \w+)?").unwrap();
    let file_of = |from: &str, path: String| {
        let mut parts: Vec<_> = from.split("::").collect();
        for part in path.split("::") {
            match part {
                "crate" => parts.truncate(1),
                "super" => _ = parts.pop(),
                "self" => {}
                name => parts.push(name),
            }
        }
        let mut modules = (1..=parts.len()).rev().map(|length| parts[..length].join("::"));
        modules.find(|module| sources.contains_key(module)).filter(|module| module != from)
    };
    let imports = sources.iter().map(|(module, code)| {
        let mut used = BTreeSet::new();
        for (_, [start, end]) in
            paths.captures_iter(&aside.replace_all(code, "")).map(|c| c.extract())
        {
            let named = members.captures_iter(end).map(|member| format!("{start}{}", &member[1]));
            used.extend(named.filter_map(|path| file_of(module, path)));
        }
        (module.clone(), used)
    });
    imports.collect()
}
