//! The commands of npm, pnpm, yarn and bun projects.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use ignore::WalkBuilder;
use serde_json::Value;

use super::project::{
    Detected, Detector, Ecosystem, Nested, Project, ProjectFile, found, implied, strings,
};
use super::rewriting::{checks_types, rewrites_files};
use crate::model::definition::Detect;
use crate::syntax::shell;
use crate::syntax::source::JAVASCRIPT_EXTENSIONS;
use crate::syntax::text::{listed, matches};
use crate::syntax::yaml;

pub const SCRIPT: Detector =
    Detector { ecosystem: Ecosystem::Javascript, find: package_script, covers };

pub const INSTALLED_TOOL: Detector =
    Detector { ecosystem: Ecosystem::Javascript, find: node_tool, covers };

fn package_manager(project: &Project) -> &'static str {
    const LOCKS: [(&str, &str); 5] = [
        ("pnpm-lock.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("package-lock.json", "npm"),
    ];
    let package = project.json("package.json");
    let declared = package["packageManager"].as_str().and_then(|pin| pin.split('@').next());
    // A workspace keeps its lock file at the top of the repository.
    let locked = || {
        let depth = project.root.ancestors().position(|folder| folder.join(".git").exists());
        let mut folders = project.root.ancestors().take(depth.unwrap_or_default() + 1);
        folders.find_map(|folder| LOCKS.iter().find(|(lock, _)| folder.join(lock).exists()))
    };
    LOCKS.iter().find(|(_, name)| Some(*name) == declared).or_else(locked).map_or("npm", |l| l.1)
}

fn package_script(project: &Project, kind: Detect) -> Option<Detected> {
    let names: &[&str] = match kind {
        Detect::Test => &["test", "test:ci", "test:run", "test:once", "test:unit"],
        Detect::Lint => &["lint", "lint:check", "lint:ci", "check:lint", "test:lint"],
        Detect::Types => &[
            "typecheck",
            "type-check",
            "check-types",
            "check:types",
            "types:check",
            "test:types",
            "lint:types",
            "tsc",
            "types",
            "check",
        ],
    };
    let package = project.json("package.json");
    let script = |name: &str| package["scripts"][name].as_str().filter(|s| runs_once(s));
    let name = *names.iter().find(|name| script(name).is_some() && is_fit(project, name, kind))?;
    let command = match (package_manager(project), name) {
        // `bun test` is Bun's own runner, not the script.
        (manager, "test") if manager != "bun" => format!("{manager} test"),
        (manager, name) => format!("{manager} run {name}"),
    };
    let body = script(name)?;
    match body {
        _ if body.contains("-scripts test") || body.contains("craco test") => {
            found(format!("CI=true {command}"), "package.json")
        }
        "ng test" if command.starts_with("npm") => {
            found(format!("{command} -- --watch=false"), "package.json")
        }
        "ng test" => found(format!("{command} --watch=false"), "package.json"),
        _ => found(command, "package.json"),
    }
}

/// Whether the script of this name can serve as a check of this kind.
fn is_fit(project: &Project, name: &str, kind: Detect) -> bool {
    if kind == Detect::Test {
        return true;
    }
    let mut script = with_called_scripts(project, name);
    let runs_members = "-r --recursive --filter --workspaces -ws workspaces turbo lerna nx";
    if script.split_whitespace().any(|word| listed(runs_members, word)) {
        for folder in member_folders(project) {
            script += &with_called_scripts(&Project { root: &folder, top: project.top }, name);
        }
    }
    // Under these names `tsc` may be the build, and `check` may run the tests too.
    let only_checks_types = checks_types(&script)
        && (script.contains("--noEmit") || script.contains("svelte-check"))
        && !script.contains("test");
    !rewrites_files(&script) && (!listed("tsc types check", name) || only_checks_types)
}

/// A script and those that it calls, a line each. A call may be a pattern, as in `run-s lint:*`.
fn with_called_scripts(project: &Project, name: &str) -> String {
    let package = project.json("package.json");
    let Some(scripts) = package["scripts"].as_object() else { return String::new() };
    let mut wanted = vec![name.to_owned(), format!("pre{name}"), format!("post{name}")];
    let mut unread: Vec<_> = scripts.iter().collect();
    let mut lines = String::new();
    while let Some(at) = unread.iter().position(|(name, _)| matches(&wanted.join(" "), name)) {
        let body = unread.remove(at).1.as_str().unwrap_or_default();
        for step in body.split(['&', ';', '|']) {
            let words = step.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
            let callers = "npm pnpm yarn bun run-s run-p npm-run-all concurrently";
            let called = words.skip_while(|word| !listed(callers, word));
            wanted.extend(called.map(|word| word.trim_start_matches("npm:").to_owned()));
        }
        lines += &format!("{body}\n");
    }
    lines
}

/// Whether a script does some work and then ends: no placeholder, no watch mode.
pub fn runs_once(script: &str) -> bool {
    let works = !shell::parse(script).iter().all(shell::Command::is_idle);
    let watches = script.split_whitespace().any(|word| match word {
        "-w" => ["mocha", "vitest", "tsc"].iter().any(|tool| script.starts_with(tool)),
        "watch" | "nodemon" | "--ui" => true,
        _ => matches!(word.trim_end_matches("=true"), "--watch" | "--watchAll"),
    });
    works && !watches
}

/// A tool that the project has set up but gave no usable script.
fn node_tool(project: &Project, kind: Detect) -> Option<Detected> {
    let package = project.json("package.json");
    let exec = match package_manager(project) {
        "pnpm" => "pnpm exec",
        "yarn" => "yarn run",
        "bun" => "bun run",
        _ => "npx --no-install",
    };
    let first_installed = |tools: &[(&str, &str)]| {
        let (_, tool) = tools.iter().find(|(name, _)| depends_on(&package, name))?;
        implied(format!("{exec} {tool}"), "package.json", is_test)
    };
    match kind {
        Detect::Test => {
            let runners =
                [("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha"), ("ava", "ava")];
            let bun = project.first_of(&["bun.lock", "bun.lockb", "bunfig.toml"]);
            first_installed(&runners).or_else(|| implied("bun test", bun?, is_test))
        }
        Detect::Lint => {
            if let Some(eslint) = eslint_without_fix(&package) {
                return found(format!("{exec} {eslint}"), "package.json");
            }
            let is_config =
                |name: &str| name.starts_with("eslint.config.") || name.starts_with(".eslintrc");
            first_installed(&[("eslint", "eslint ."), ("@biomejs/biome", "biome lint .")]).or_else(
                || found(format!("{exec} eslint ."), project.names("", is_config).first()?),
            )
        }
        Detect::Types => found(format!("{exec} {}", compiler(project)?), "tsconfig.json"),
    }
}

fn depends_on(package: &Value, name: &str) -> bool {
    ["devDependencies", "dependencies"].iter().any(|list| package[list][name].is_string())
}

/// A script that only calls `eslint --fix` still says which files the project lints.
fn eslint_without_fix(package: &Value) -> Option<String> {
    let script = package["scripts"]["lint"].as_str()?;
    let words: Vec<_> = script.split(' ').filter(|word| *word != "--fix").collect();
    let is_one_call = words.first() == Some(&"eslint") && shell::steps(script).len() == 1;
    (is_one_call && runs_once(script)).then(|| words.join(" "))
}

/// The call that checks a TypeScript project's types.
fn compiler(project: &Project) -> Option<String> {
    let package = project.json("package.json");
    let top = Project::at(project.top).json("package.json");
    let uses = |name| depends_on(&package, name) || depends_on(&top, name);
    if !project.has("tsconfig.json") || !(uses("typescript") || uses("vue-tsc")) {
        return None;
    }
    let program = if uses("vue-tsc") { "vue-tsc" } else { "tsc" };
    // Without `-b`, a configuration that only refers to others checks nothing.
    if project.json("tsconfig.json")["references"].get(0).is_some() {
        let build = with_called_scripts(project, "build");
        if build.contains("tsc -b") || build.contains("tsc --build") {
            return Some(format!("{program} -b"));
        }
    }
    // The file at the top of a workspace holds shared settings, and each member is checked by itself.
    let has_typed_members =
        member_folders(project).iter().any(|folder| folder.join("tsconfig.json").exists());
    (!has_typed_members).then(|| format!("{program} --noEmit"))
}

pub fn is_test(file: &ProjectFile) -> bool {
    file.is_named_as_a_test(JAVASCRIPT_EXTENSIONS)
}

/// A workspace's command is taken to run those of its members.
pub fn covers(nested: &Nested) -> bool {
    is_listed(nested.path, &members(nested.outer))
}

fn member_folders(project: &Project) -> Vec<PathBuf> {
    let globs = members(project);
    let mut walk = WalkBuilder::new(project.root);
    walk.max_depth(Some(if globs.is_empty() { 0 } else { 3 }));
    walk.filter_entry(|entry| entry.path().is_dir() && entry.file_name() != "node_modules");
    let is_member = |folder: &PathBuf| {
        folder.strip_prefix(project.root).is_ok_and(|path| is_listed(path, &globs))
    };
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(is_member).collect()
}

/// The globs of a workspace's members, wherever its package manager keeps them.
fn members(project: &Project) -> Vec<String> {
    let [package, lerna, deno] =
        ["package.json", "lerna.json", "deno.json"].map(|file| project.json(file));
    let pnpm: Value = yaml::parse(&project.text("pnpm-workspace.yaml")).unwrap_or_default();
    let lists = [
        &package["workspaces"],
        &package["workspaces"]["packages"],
        &pnpm["packages"],
        &lerna["packages"],
        &deno["workspace"],
    ];
    lists.into_iter().flat_map(strings).map(str::to_owned).collect()
}

/// The last glob that matches decides, and one that starts with `!` excludes.
fn is_listed(path: &Path, globs: &[String]) -> bool {
    let matches = |glob: &&String| {
        let glob = glob.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        let glob = GlobBuilder::new(glob).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
    };
    globs.iter().rfind(matches).is_some_and(|glob| !glob.starts_with('!'))
}
