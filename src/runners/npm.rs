//! The commands of npm, pnpm, yarn and bun projects.

use std::path::Path;

use globset::GlobBuilder;
use serde_json::Value;

use super::project::{
    Detected, Detector, Ecosystem, Nested, Project, SourceFile, found, implied, strings,
};
use crate::model::definition::Detect;
use crate::syntax::shell;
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
        Detect::Lint => &["lint", "lint:check", "lint:ci"],
    };
    let package = project.json("package.json");
    let script = |name: &str| package["scripts"][name].as_str().filter(|s| runs_once(s));
    let name = *names.iter().find(|name| script(name).is_some())?;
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
    let tools: &[(&str, &str)] = match kind {
        Detect::Test => {
            &[("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha"), ("ava", "ava")]
        }
        Detect::Lint => &[("eslint", "eslint ."), ("@biomejs/biome", "biome lint .")],
    };
    let package = project.json("package.json");
    let depends =
        |name| ["devDependencies", "dependencies"].iter().any(|k| package[k][name].is_string());
    let manager = package_manager(project);
    let exec = match manager {
        "pnpm" => "pnpm exec",
        "yarn" => "yarn run",
        "bun" => "bun run",
        _ => "npx --no-install",
    };
    if let Some((_, tool)) = tools.iter().find(|(name, _)| depends(*name)) {
        return implied(format!("{exec} {tool}"), "package.json", is_test);
    }
    match kind {
        Detect::Test => implied(
            "bun test",
            project.first_of(&["bun.lock", "bun.lockb", "bunfig.toml"])?,
            is_test,
        ),
        Detect::Lint => {
            let is_config =
                |name: &str| name.starts_with("eslint.config.") || name.starts_with(".eslintrc");
            found(format!("{exec} eslint ."), project.names("", is_config).first()?)
        }
    }
}

pub fn is_test(file: &SourceFile) -> bool {
    file.is_named_as_a_test("js jsx mjs cjs ts tsx mts cts")
}

/// A workspace's command is taken to run those of its members.
pub fn covers(nested: &Nested) -> bool {
    is_listed(nested.path, &members(nested.outer))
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
