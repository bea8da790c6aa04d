//! Added files that are found in place of the runner.

use super::tools::Tool;
use crate::change::base::Base;
use crate::change::fault::{Fault, Offence, quoted};
use crate::change::file::Change;
use crate::change::roles::FileRole;
use crate::change::scope::Scope;
use crate::change::words::{extension, file_name, folder, listed, stem};

/// The modules that `python -m` looks for in the working folder first, or loads unasked.
const PYTHON_TOOLS: &str = "pytest _pytest pluggy unittest doctest coverage pytest_cov ruff mypy \
    flake8 pylint black sitecustomize usercustomize";

pub fn fault<'a>(scope: &Scope, base: &Base, change: &'a Change) -> Option<Fault<'a>> {
    let path = change.path.as_str();
    if change.old.is_some() || change.role == FileRole::Other {
        return None;
    }
    let hidden = if extension(path) == "py" {
        python_tool(scope, base, path)?
    } else if folder(path) == "__mocks__" && scope.tools.contains(&Tool::JsTests) {
        // Jest puts a mock in this folder in place of a package without being asked.
        stem(path).to_owned()
    } else {
        return None;
    };
    let message = format!("this new file can be loaded in place of {}", quoted(&hidden));
    Some(change.fault(Offence::Shadowed, 0, message))
}

fn python_tool(scope: &Scope, base: &Base, path: &str) -> Option<String> {
    let is_entry = listed("__init__.py __main__.py", file_name(path));
    let module = if is_entry { folder(path) } else { path.trim_end_matches(".py") };
    let home = folder(module);
    // A module inside a package is imported by a longer name, so it cannot replace the runner.
    let is_on_path = home.is_empty()
        || (listed("src test tests", home) && !base.has(&format!("{home}/__init__.py")));
    let is_unused = file_name(module) == "coverage" && !scope.tools.contains(&Tool::Coverage);
    (is_on_path && !is_unused && listed(PYTHON_TOOLS, file_name(module)))
        .then(|| file_name(module).to_owned())
}
