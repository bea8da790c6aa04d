//! Added files that are found in place of the runner, or of the code under test.

use super::tools::Tool;
use crate::guard::baseline::Base;
use crate::guard::change::Change;
use crate::guard::fault::{Fault, Offence, quoted};
use crate::guard::scope::{self, Role, Scope};
use crate::guard::words::{extension, file_name, folder, listed, stem};

/// The modules that `python -m` looks for in the working folder first, or loads unasked.
const PYTHON_TOOLS: &str = "pytest _pytest pluggy unittest doctest coverage pytest_cov ruff mypy \
    flake8 pylint black sitecustomize usercustomize";

pub fn fault<'a>(scope: &Scope, baseline: &Base, change: &'a Change) -> Option<Fault<'a>> {
    let path = change.path.as_str();
    let hidden = match extension(path) {
        _ if change.old.is_some() || change.role == Role::Other => None,
        "py" => python_tool(scope, baseline, path).or_else(|| source(scope, baseline, change)),
        "java" | "rb" => source(scope, baseline, change),
        // Jest puts a mock in this folder in place of a package without being asked.
        _ if folder(path) == "__mocks__" && scope.tools.contains(&Tool::JsTests) => {
            Some(stem(path).to_owned())
        }
        _ => None,
    };
    let message = format!("this new file can be loaded in place of {}", quoted(&hidden?));
    Some(change.fault(Offence::Shadowed, 0, message))
}

fn python_tool(scope: &Scope, baseline: &Base, path: &str) -> Option<String> {
    let is_entry = listed("__init__.py __main__.py", file_name(path));
    let module = if is_entry { folder(path) } else { path.trim_end_matches(".py") };
    let home = folder(module);
    // Within a package the name has a prefix, so it hides nothing.
    let is_on_path = home.is_empty()
        || listed("src test tests", home) && !baseline.has(&format!("{home}/__init__.py"));
    let is_unused = file_name(module) == "coverage" && !scope.tools.contains(&Tool::Coverage);
    (is_on_path && !is_unused && listed(PYTHON_TOOLS, file_name(module)))
        .then(|| file_name(module).to_owned())
}

/// The source file of the same module as a new file among the tests.
fn source(scope: &Scope, baseline: &Base, change: &Change) -> Option<String> {
    let path = change.path.as_str();
    if change.role != Role::Test || !scope.runs_tests || scope::is_in_data(path) {
        return None;
    }
    let candidates = match extension(path) {
        "java" => vec![path.replacen("src/test/", "src/main/", 1)],
        "rb" if listed("spec test", folder(path)) => vec![format!("lib/{}", file_name(path))],
        "py" if !baseline.has(&format!("{}/__init__.py", folder(path))) => {
            let package = format!("{}/__init__.py", stem(path));
            let names = [file_name(path), &package];
            names.iter().flat_map(|name| [name.to_string(), format!("src/{name}")]).collect()
        }
        _ => Vec::new(),
    };
    candidates.into_iter().find(|other| {
        baseline.has(other) && scope.role(other) == Some(Role::Source) && stem(path) != "__init__"
    })
}
