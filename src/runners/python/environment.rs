//! Where a Python project names its tools, and how to run one in its own environment.

use crate::runners::project::Project;

pub const SETTINGS: &[&str] = &[
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "setup.py",
    "Pipfile",
    "requirements-dev.txt",
    "requirements.txt",
];

/// Runs a Python tool in the project's own environment, if it has one.
pub fn python_tool(project: &Project, tool: &str) -> String {
    const MANAGERS: [(&str, &str); 4] = [
        ("uv.lock", "uv"),
        ("poetry.lock", "poetry"),
        ("pdm.lock", "pdm"),
        ("Pipfile.lock", "pipenv"),
    ];
    const INTERPRETERS: &[&str] = &[
        ".venv/bin/python",
        "venv/bin/python",
        ".venv/Scripts/python.exe",
        "venv/Scripts/python.exe",
    ];
    let program = tool.split(' ').next().unwrap_or(tool);
    let installed = if cfg!(windows) { "python" } else { "python3" };
    // A package in a subfolder may share the environment of a folder above it.
    let levels = project.root.ancestors().take_while(|folder| folder.starts_with(project.top));
    let environment = (0..levels.count()).map(|level| "../".repeat(level)).find_map(|up| {
        let mut pythons = INTERPRETERS.iter().map(|python| format!("{up}{python}"));
        let python =
            pythons.find(|path| project.has(path) && project.has(&path.replace("python", program)));
        let manager = MANAGERS.iter().find(|(lock, _)| project.has(&format!("{up}{lock}")));
        (python.is_some() || manager.is_some()).then_some((python, manager))
    });
    match environment.unwrap_or_default() {
        (Some(python), _) if tool == "python" => python,
        (Some(python), _) => format!("{python} -m {tool}"),
        (None, Some((_, manager))) => format!("{manager} run {tool}"),
        _ if tool == "python" => installed.to_owned(),
        // `-m` puts the project on the import path, which one without packaging relies on.
        _ if program == "pytest" && !has_own_interpreter(program, installed) => {
            format!("{installed} -m {tool}")
        }
        _ => tool.to_owned(),
    }
}

/// Whether the program was installed apart from the default Python, as pipx does it.
fn has_own_interpreter(program: &str, python: &str) -> bool {
    let folder = |name| Some(which::which(name).ok()?.parent()?.to_owned());
    folder(program).is_some_and(|own| Some(own) != folder(python))
}
