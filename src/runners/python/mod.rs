//! The commands of Python projects, run in the project's own environment.

mod environment;
mod linters;
pub mod steer;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use self::environment::{SETTINGS, python_tool};
use super::project::{Detected, Detector, Ecosystem, Nested, Project, ProjectFile, found, implied};
use crate::model::definition::Detect;

/// The settings files that are pytest's alone.
const PYTEST_ONLY: &[&str] = &["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"];

/// Every file in which pytest looks for its settings.
pub fn pytest_settings<'a>() -> impl Iterator<Item = &'a str> {
    PYTEST_ONLY.iter().copied().chain(["pyproject.toml", "tox.ini", "setup.cfg"])
}

pub const DETECTOR: Detector = Detector { ecosystem: Ecosystem::Python, find: detect, covers };

pub const DEFAULT_LINTER: Detector =
    Detector { ecosystem: Ecosystem::Python, find: default_linter, covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    if kind == Detect::Test { tests(project) } else { linters::detect(project, kind) }
}

fn default_linter(project: &Project, kind: Detect) -> Option<Detected> {
    if kind != Detect::Lint {
        return None;
    }
    let file = project.first_of(SETTINGS)?;
    found(python_tool(project, "ruff check ."), file)
}

/// A folder with no packaging or settings of its own is part of the project above it.
fn covers(nested: &Nested) -> bool {
    let packaging = ["pyproject.toml", "setup.py", "setup.cfg", "manage.py"];
    nested.inner.has_none_of(&packaging) && nested.inner.has_none_of(PYTEST_ONLY)
}

fn is_test(file: &ProjectFile) -> bool {
    file.has_extension("py") && file.name.contains("test") && file.contains_any(&["def test"])
}

fn tests(project: &Project) -> Option<Detected> {
    let pytest = || python_tool(project, "pytest -v");
    let configured =
        project.first_of(PYTEST_ONLY).or(project.first_of(&["conftest.py", "tests/conftest.py"]));
    if let Some(file) = configured.or_else(|| project.first_saying(SETTINGS, "pytest")) {
        return implied(pytest(), file, is_test);
    }
    let python = python_tool(project, "python");
    if project.has("manage.py") {
        return implied(format!("{python} manage.py test -v 2"), "manage.py", is_test);
    }
    let is_test_module = |name: &str| {
        name.ends_with("_test.py") || (name.starts_with("test") && name.ends_with(".py"))
    };
    let (folder, tests) = ["tests/", "test/", "", "tests/unit/"]
        .into_iter()
        .map(|folder| (folder, project.names(folder, is_test_module)))
        .find(|(_, tests)| !tests.is_empty())?;
    let paths: Vec<_> = tests.iter().map(|name| format!("{folder}{name}")).collect();
    let plain_unittest = |path: &String| {
        let source = project.text(path);
        !path.ends_with("_test.py")
            && source.contains("TestCase")
            && !source.contains("pytest")
            && !source.contains("\ndef test")
    };
    let command = match folder {
        _ if !paths.iter().all(plain_unittest) => pytest(),
        _ if folder.is_empty() || project.has(&format!("{folder}__init__.py")) => {
            format!("{python} -m unittest -v")
        }
        _ => format!("{python} -m unittest discover -v -s {folder}"),
    };
    implied(command, paths.first()?, is_test)
}

/// A failed subtest has a name of its own, so that mending one does not excuse breaking another.
pub fn subtest_name(test: &str, subtest: &str) -> String {
    format!("{test}[{}]", without_addresses(subtest))
}

/// `<Cart object at 0x7f3a>` is at another address in each run.
pub fn without_addresses(text: &str) -> String {
    let mut parts = text.split(" at 0x");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |kept, part| kept + part.trim_start_matches(|c: char| c.is_ascii_hexdigit()))
}
