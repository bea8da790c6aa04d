//! The commands of Python projects, run in the project's own environment, and their steering.

mod environment;
mod linters;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::path::Path;

use anyhow::Result;

use self::environment::{SETTINGS, python_tool};
use super::project::{Detected, Detector, Ecosystem, Nested, Project, ProjectFile, found, implied};
use super::shim;
use super::steering::FOLDER_VARIABLE;
use super::steering::hook::Variables;
use crate::model::definition::Detect;

pub const DETECTOR: Detector = Detector { ecosystem: Ecosystem::Python, find: detect, covers };

pub const DEFAULT_LINTER: Detector =
    Detector { ecosystem: Ecosystem::Python, find: default_linter, covers };

const SCRIPTS: &[(&str, &str)] = &[
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("loophook_imports.py", include_str!("loophook_imports.py")),
    ("loophook_orders.py", include_str!("loophook_orders.py")),
    ("loophook_pytest.py", include_str!("loophook_pytest.py")),
    ("loophook_tools.py", include_str!("loophook_tools.py")),
    ("loophook_unittest.py", include_str!("loophook_unittest.py")),
];

/// The programs that start a Python runner, or put another Python first on the `PATH`.
const LAUNCHERS: [&str; 9] =
    ["python", "python3", "pytest", "coverage", "tox", "uv", "poetry", "pdm", "pipenv"];

/// Steers pytest, unittest and Django, through a `sitecustomize` on the `PYTHONPATH`.
///
/// Many recipes set that variable themselves, so a shim before each launcher adds our folder again.
/// A recipe that also calls its Python by a path runs unsteered. `PYTEST_PLUGINS` is not used,
/// because pytest would then die for want of the plugin.
pub fn steer(folder: &Path, env: &mut Variables) -> Result<()> {
    let scripts = folder.join("python");
    fs_err::create_dir_all(&scripts)?;
    for (name, text) in SCRIPTS {
        fs_err::write(scripts.join(name), text)?;
    }
    let shims = folder.join("wrappers").join("python");
    let (ours, shim_folder) = (shim::quoted(&scripts), shim::quoted(&shims));
    // The shims leave the `PATH`, since pyenv would take one for the system's Python, and loop.
    let first = format!(
        r#"[ -z "${FOLDER_VARIABLE}" ] || case ":$PYTHONPATH:" in
    *:{ours}:*) ;;
    *) export PYTHONPATH={ours}"${{PYTHONPATH:+:$PYTHONPATH}}" ;;
esac
case "$PATH" in
    *{shim_folder}:*) PATH=${{PATH%%{shim_folder}:*}}${{PATH#*{shim_folder}:}} ;;
esac"#
    );
    for program in LAUNCHERS {
        if let Ok(real) = which::which_in(program, Some(env.get("PATH")), folder) {
            shim::write(&shims, program, &real, &first)?;
        }
    }
    env.add_folder("PATH", &shims)?;
    env.add_folder("PYTHONPATH", &scripts)
}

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
    nested.inner.has_none_of(&[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "pytest.ini",
        "manage.py",
    ])
}

fn is_test(file: &ProjectFile) -> bool {
    file.has_extension("py") && file.name.contains("test") && file.contains_any(&["def test"])
}

fn tests(project: &Project) -> Option<Detected> {
    let found = |command, file: &str| implied(command, file, is_test);
    let pytest = || python_tool(project, "pytest -v");
    let configured =
        project.first_of(&["pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"]);
    if let Some(file) = configured.or_else(|| project.first_saying(SETTINGS, "pytest")) {
        return found(pytest(), file);
    }
    let python = python_tool(project, "python");
    if project.has("manage.py") {
        return found(format!("{python} manage.py test -v 2"), "manage.py");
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
    found(command, paths.first()?)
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
