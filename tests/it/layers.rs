//! Imports point one way, as docs/architecture.md says.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// The folders of `src`. Each may use only those in the rows below its own.
const LAYERS: &[&[&str]] = &[
    &["cli"],
    &["hook", "dashboard"],
    &["plans"],
    &["deliver"],
    &["agent"],
    &["setup"],
    &["report"],
    &["engine"],
    &["trials"],
    &["check", "change", "gates", "tree", "tasks", "store"],
    &["runners", "hosts"],
    &["model"],
    &["syntax"],
    &["sys"],
];

/// For each module with a file of its own, the other such modules that its code names.
type Imports = BTreeMap<String, BTreeSet<String>>;

#[test]
fn no_module_uses_one_above_or_beside_it() {
    let sources = sources();
    assert!(sources.len() > 100, "{}", sources.len());
    let mut wrong = Vec::new();
    for (module, code) in &sources {
        let Some(folder) = folder_of(module) else { continue };
        let depth = LAYERS.iter().position(|layer| layer.contains(&folder));
        let depth = depth.unwrap_or_else(|| panic!("src/{folder} is not in LAYERS"));
        for other in LAYERS[..=depth].concat() {
            let paths = [format!("crate::{other}:"), format!("crate::{other};")];
            if other != folder && paths.iter().any(|path| code.contains(path)) {
                wrong.push(format!("{module} uses {other}"));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn the_files_of_a_folder_import_each_other_without_a_circle() {
    let imports = imports(&sources());
    assert!(imports.values().flatten().count() > 500, "too few imports were found");
    let wrong = steps_of_circles(&imports);
    assert!(wrong.is_empty(), "each of these imports is on a circle:\n{}", wrong.join("\n"));
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    for (parent, child, is_circle) in [
        ("pub use child::Thing;", "use super::Shared;", true),
        ("fn run() { child::run() }", "use crate::folder::{self, Shared};", true),
        ("use self::child::{Thing, run};", "fn run() { super::helper() }", true),
        ("pub use sibling::Other;", "use super::Other;", false),
        ("pub use child::Thing;", "use super::{sibling, sibling::Other};", false),
        ("pub use child::Thing;", "/// See [`super::Shared`].", false),
        ("pub use child::Thing;", "#[cfg(test)]\nmod tests {\n    use crate::folder::A;\n}", false),
    ] {
        let sources = [("folder", parent), ("folder::child", child), ("folder::sibling", "")];
        let sources = sources.map(|(module, code)| (module.to_owned(), code.to_owned()));
        let steps = steps_of_circles(&imports(&sources.into()));
        assert_eq!(!steps.is_empty(), is_circle, "{parent} {child}");
    }
}

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The folder of `src` that holds the module with which this text starts.
fn folder_of(module: &str) -> Option<&str> {
    module.split([':', ' ']).next().filter(|first| src().join(first).is_dir())
}

/// The code of each module, by a path such as `check::read`.
fn sources() -> BTreeMap<String, String> {
    let mut sources = BTreeMap::new();
    for file in walkdir::WalkDir::new(src()).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(src()).unwrap().to_str().unwrap();
        if let Some(path) = path.strip_suffix(".rs") {
            let module = path.replace(['/', '\\'], "::").trim_end_matches("::mod").to_owned();
            sources.insert(module, std::fs::read_to_string(file.path()).unwrap());
        }
    }
    sources
}

/// Only imports within one folder of `src` are listed. Tests and comments may name anything.
fn imports(sources: &BTreeMap<String, String>) -> Imports {
    let mut imports = Imports::new();
    for (module, code) in sources {
        if module.split("::").any(|part| part == "tests" || part == "testing") {
            continue;
        }
        let used = paths_in(code).into_iter().filter_map(|path| resolve(module, &path, sources));
        let is_neighbour = |other: &String| other.split("::").next() == module.split("::").next();
        let neighbours = used.filter(|other| other != module && is_neighbour(other));
        imports.insert(module.clone(), neighbours.collect());
    }
    imports
}

/// Every path in the code, with `a::{b, c}` written out as `a::b` and `a::c`.
fn paths_in(code: &str) -> Vec<String> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r"(?-u)((?:\w+::)+)(\{[\w\s:,*{}]*\}|\w+|\*)",
            r"(?-u)([\w*]+(?:::\w+)*)(?:::\{[\w\s:,*]*\}| as \w+)?",
        ]
        .map(|pattern| Regex::new(pattern).unwrap())
    });
    let [path, member] = &*PATTERNS;
    let is_test_attribute =
        |line: &str| line.starts_with("#[cfg(test") || line.starts_with("#[cfg(all(test");
    let mut product = String::new();
    let mut is_for_tests = false;
    for line in code.lines() {
        if is_for_tests && line.starts_with("mod ") && line.ends_with('{') {
            break;
        }
        is_for_tests = is_test_attribute(line) || is_for_tests && line.starts_with("#[");
        if !line.trim_start().starts_with("//") {
            product.extend([line, "\n"]);
        }
    }
    let mut paths = Vec::new();
    for found in path.captures_iter(&product) {
        paths.extend(
            member.captures_iter(&found[2]).map(|name| format!("{}{}", &found[1], &name[1])),
        );
    }
    paths
}

/// The module whose file holds what `path` means in the module `from`.
fn resolve(from: &str, path: &str, sources: &BTreeMap<String, String>) -> Option<String> {
    let mut parts: Vec<_> = from.split("::").collect();
    for part in path.split("::") {
        match part {
            "crate" => parts.clear(),
            "super" => _ = parts.pop(),
            "self" => {}
            name => parts.push(name),
        }
    }
    let mut modules = (1..=parts.len()).rev().map(|length| parts[..length].join("::"));
    modules.find(|module| sources.contains_key(module))
}

/// A line for each module that is on a circle, with those of its imports that lead back to it.
fn steps_of_circles(imports: &Imports) -> Vec<String> {
    let mut steps = Vec::new();
    for (module, used) in imports {
        let leading_back = used.iter().filter(|other| leads_to(imports, other, module));
        let leading_back: Vec<_> = leading_back.map(String::as_str).collect();
        if !leading_back.is_empty() {
            steps.push(format!("{module} -> {}", leading_back.join(", ")));
        }
    }
    steps
}

fn leads_to(imports: &Imports, start: &String, goal: &String) -> bool {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![start]);
    while let Some(module) = waiting.pop() {
        if seen.insert(module) {
            waiting.extend(imports.get(module).into_iter().flatten());
        }
    }
    seen.contains(goal)
}
