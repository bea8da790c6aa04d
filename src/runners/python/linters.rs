//! The lint and type commands of a Python project, with the arguments that the project gives them.

use serde_json::Value;

use super::environment::{SETTINGS, python_tool};
use crate::model::definition::Detect;
use crate::runners::project::{Detected, Project, found, strings};
use crate::runners::rewriting::rewrites_files;
use crate::syntax::text::{listed, shell_word};
use crate::syntax::{shell, yaml};

const LINTERS: &[&str] = &["ruff check", "flake8", "pylint"];
const TYPE_CHECKERS: &[&str] = &["mypy", "pyright", "basedpyright", "ty check", "pyrefly check"];

const PRE_COMMIT: &str = ".pre-commit-config.yaml";
const FLAKE8_SETTINGS: &[&str] = &[".flake8", "setup.cfg", "tox.ini"];
const MYPY_SETTINGS: &[&str] = &["mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg"];

/// The options whose value is a path, but not one to check.
const PATH_OPTIONS: &str = "--config --config-file --append-config --rcfile --exclude --extend-exclude --ignore --cache-dir";

pub fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let tools = if kind == Detect::Lint { LINTERS } else { TYPE_CHECKERS };
    let written = written_commands(project).into_iter();
    let mut calls = written.filter_map(|(line, file)| Some((call_of(tools, &line)?, file)));
    let (call, file) = calls.next().or_else(|| configured(project, kind))?;
    found(python_tool(project, &kept_to_the_project(project, call)), &file)
}

/// Each command line that the project has written down, with its file.
fn written_commands(project: &Project) -> Vec<(String, String)> {
    let mut all = Vec::new();
    let mut add = |file: &str, lines: Vec<String>| {
        all.extend(lines.into_iter().map(|line| (line, file.to_owned())));
    };
    add("tox.ini", ini_values(&project.text("tox.ini"), "commands"));
    let pyproject = project.toml("pyproject.toml");
    let tasks = "scripts tasks commands legacy_tox_ini";
    add("pyproject.toml", commands_under(&pyproject["tool"], tasks, false));
    let is_yaml = |name: &str| name.ends_with(".yml") || name.ends_with(".yaml");
    for name in project.names(".github/workflows", is_yaml) {
        let file = format!(".github/workflows/{name}");
        let workflow: Value = yaml::parse(&project.text(&file)).unwrap_or_default();
        // A step that changes folder names paths that do not exist here.
        if !project.text(&file).contains("working-directory") {
            add(&file, commands_under(&workflow, "run", false));
        }
    }
    add(PRE_COMMIT, pre_commit_hooks(project));
    all
}

/// The lines of every value that has this key, in any section of an INI file.
fn ini_values(text: &str, key: &str) -> Vec<String> {
    let mut values = Vec::new();
    let mut is_inside = false;
    for line in text.replace("\\\n", " ").lines() {
        if line.starts_with([' ', '\t']) {
            if is_inside {
                values.push(line.trim().to_owned());
            }
        } else if !line.is_empty() && !line.starts_with(['#', ';']) {
            let (name, value) = line.split_once('=').unwrap_or_default();
            is_inside = name.trim().replace('_', "-") == key;
            if is_inside {
                values.push(value.trim().to_owned());
            }
        }
    }
    values
}

/// The lines of all text below one of these space-separated keys, at any depth.
fn commands_under(value: &Value, keys: &str, is_inside: bool) -> Vec<String> {
    match value {
        Value::String(text) if is_inside && text.contains("[testenv") => {
            ini_values(text, "commands")
        }
        Value::String(text) if is_inside => {
            text.replace("\\\n", " ").lines().map(str::to_owned).collect()
        }
        // A list is one command, word by word, if no entry could be a command with arguments.
        Value::Array(items) if is_inside && items.iter().all(is_word) => {
            vec![strings(value).collect::<Vec<_>>().join(" ")]
        }
        Value::Array(items) => {
            items.iter().flat_map(|item| commands_under(item, keys, is_inside)).collect()
        }
        Value::Object(table) => {
            let mut lines = Vec::new();
            for (key, inner) in table {
                // The steps of a sequence are the names of other tasks.
                if !["sequence", "composite", "help", "deps"].contains(&key.as_str()) {
                    let is_inside = is_inside || keys.split(' ').any(|wanted| wanted == key);
                    lines.extend(commands_under(inner, keys, is_inside));
                }
            }
            lines
        }
        _ => Vec::new(),
    }
}

fn is_word(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.contains(' '))
}

/// The hooks as plain commands. `pre-commit run` itself skips new files, and rewrites others.
fn pre_commit_hooks(project: &Project) -> Vec<String> {
    let config: Value = yaml::parse(&project.text(PRE_COMMIT)).unwrap_or_default();
    let repos = config["repos"].as_array().into_iter().flatten();
    let mut lines = Vec::new();
    for hook in repos.flat_map(|repo| repo["hooks"].as_array().into_iter().flatten()) {
        let program = match (hook["entry"].as_str(), hook["id"].as_str().unwrap_or_default()) {
            (Some(entry), _) => entry,
            (None, "ruff" | "ruff-check") => "ruff check",
            (None, "mypy") if hook["args"].is_null() => "mypy --ignore-missing-imports",
            (None, id) => id,
        };
        let arguments = strings(&hook["args"]).filter(|argument| !argument.contains("fix"));
        lines.push(arguments.fold(program.to_owned(), |line, word| line + " " + &shell_word(word)));
    }
    lines
}

/// The call of one of these tools in a line, without what starts it, such as `python -m`.
fn call_of(tools: &[&str], line: &str) -> Option<String> {
    let line = without_placeholders(line);
    shell::steps(&line).iter().find_map(|step| {
        let launchers = ["uv run ", "poetry run ", "pdm run ", "pipenv run ", "uvx "];
        let modules = ["python -m ", "python3 -m ", "{envpython} -m "];
        let mut call = step.text.trim();
        for start in launchers.iter().chain(&modules) {
            call = call.strip_prefix(start).unwrap_or(call);
        }
        let is_tool = |tool: &&str| call == *tool || call.starts_with(&format!("{tool} "));
        let is_plain = !call.contains(['{', '$', '>']) && !line.contains("cd ");
        let checks = !call.contains("--exit-zero") && !call.contains("--version");
        let is_apt = tools.iter().any(is_tool) && is_plain && checks && !rewrites_files(call);
        is_apt.then(|| call.to_owned())
    })
}

/// Fills in the placeholders of tox and Hatch as they are when no argument is given.
fn without_placeholders(line: &str) -> String {
    let mut line = line.replace("{toxinidir}", ".").replace("{tox_root}", ".");
    for opening in ["{posargs", "{args"] {
        if let Some((before, rest)) = line.split_once(opening)
            && let Some((default, after)) = rest.split_once('}')
        {
            line = format!("{before}{}{after}", default.trim_start_matches(':'));
        }
    }
    line
}

/// A tool that has settings here, though no command for it is written down.
fn configured(project: &Project, kind: Detect) -> Option<(String, String)> {
    let (call, file) = if kind == Detect::Lint {
        let uses = |files, name| project.first_of(files).or(project.first_saying(SETTINGS, name));
        let ruff = uses(&["ruff.toml", ".ruff.toml"], "ruff").map(|file| ("ruff check", file));
        ruff.or_else(|| Some(("flake8", uses(&[".flake8"], "flake8")?)))?
    } else {
        let mypy = ["[mypy]", "[tool.mypy]"].map(|head| project.first_saying(MYPY_SETTINGS, head));
        let pyright = project.first_of(&["pyrightconfig.json"]);
        let pyright = pyright.or(project.first_saying(&["pyproject.toml"], "[tool.pyright]"));
        let mypy = mypy.into_iter().flatten().next().map(|file| ("mypy", file));
        mypy.or(pyright.map(|file| ("pyright", file)))?
    };
    Some((call.to_owned(), file.to_owned()))
}

/// Gives a call what it needs to read all of the project's code and no other, and to change none.
fn kept_to_the_project(project: &Project, call: String) -> String {
    let words: Vec<_> = call.split_whitespace().collect();
    let skipped = if words.get(1) == Some(&"check") { 2 } else { 1 };
    let is_target = |pair: &&[&str]| !pair[1].starts_with('-') && !listed(PATH_OPTIONS, pair[0]);
    let targets: Vec<_> =
        words[skipped - 1..].windows(2).filter(is_target).map(|pair| pair[1]).collect();
    let has_target = targets.iter().any(|word| project.has(word) || word.contains('*'))
        || words.iter().any(|word| ["-p", "-m", "--package"].contains(word));
    let is_whole = !has_target || targets.iter().any(|word| word.trim_end_matches('/') == ".");
    match words[0] {
        "ruff" => {
            let target = if has_target { "" } else { " ." };
            format!("{call}{}{target}", ruff_fixes_undone(project))
        }
        "flake8" if is_whole => call.clone() + &flake8_exclusions(project),
        "pylint" if is_whole => {
            let ignored = [foreign_folders(project), vec!["CVS".into()]].concat().join(",");
            let target = if has_target { "" } else { " ." };
            format!("{call} --recursive=y {}{target}", shell_word(&format!("--ignore={ignored}")))
        }
        "mypy" if !has_target && !names_mypy_files(project) => {
            format!("{call} {}", if project.has("src") { "src" } else { "." })
        }
        _ => call,
    }
}

/// The flags that switch off the fixing which the project's settings switch on.
fn ruff_fixes_undone(project: &Project) -> String {
    let pyproject = project.toml("pyproject.toml");
    let settings =
        [&pyproject["tool"]["ruff"], &project.toml("ruff.toml"), &project.toml(".ruff.toml")];
    let is_on = |key: &&str| settings.iter().any(|table| table[key] == true);
    ["fix", "fix-only"].into_iter().filter(is_on).map(|key| format!(" --no-{key}")).collect()
}

/// flake8 knows nothing of virtual environments, and a flag replaces the setting of the same name.
fn flake8_exclusions(project: &Project) -> String {
    let mut folders = foreign_folders(project);
    if folders.is_empty() {
        return String::new();
    }
    for file in FLAKE8_SETTINGS {
        for line in ini_values(&project.text(file), "extend-exclude") {
            let patterns = line.split('#').next().unwrap_or_default().split([',', ' ']);
            folders.extend(patterns.filter(|pattern| !pattern.is_empty()).map(str::to_owned));
        }
    }
    format!(" --extend-exclude {}", shell_word(&folders.join(",")))
}

/// The folders here that hold installed packages.
fn foreign_folders(project: &Project) -> Vec<String> {
    project.names("", |name| {
        ["venv", ".venv", "node_modules"].contains(&name)
            || project.has(&format!("{name}/pyvenv.cfg"))
            || project.has(&format!("{name}/conda-meta"))
    })
}

fn names_mypy_files(project: &Project) -> bool {
    MYPY_SETTINGS.iter().any(|file| {
        let text = project.text(file);
        let is_head = |line: &&str| line.starts_with("[mypy]") || line.starts_with("[tool.mypy]");
        let lines = text.lines().skip_while(|line| !is_head(line)).skip(1);
        let section =
            lines.take_while(|line| !line.starts_with('[')).collect::<Vec<_>>().join("\n");
        ["files", "packages", "modules"].iter().any(|key| !ini_values(&section, key).is_empty())
    })
}
