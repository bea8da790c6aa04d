//! Cargo's build folders.
//!
//! Cargo takes two trees that share one for the same tree. A build in a copy would then answer
//! for the original, and the other way round.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

/// The build folders that variables or settings choose, each with the variable that overrides it.
pub fn shared_folders(root: &Path) -> Vec<(&'static str, PathBuf)> {
    let variable =
        |name: &str| std::env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let home = variable("CARGO_HOME").or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let folders: Vec<_> = root.ancestors().map(|it| it.join(".cargo")).chain(home).collect();
    let setting = |key: &str| {
        let mut files = folders.iter().flat_map(|it| [it.join("config"), it.join("config.toml")]);
        files.find_map(|file| {
            let config: toml::Table = std::fs::read_to_string(&file).ok()?.parse().ok()?;
            Some(file.parent()?.parent()?.join(config.get("build")?.get(key)?.as_str()?))
        })
    };
    let target = variable("CARGO_TARGET_DIR").or_else(|| variable("CARGO_BUILD_TARGET_DIR"));
    let chosen = [
        ("CARGO_TARGET_DIR", target.or_else(|| setting("target-dir"))),
        (
            "CARGO_BUILD_BUILD_DIR",
            variable("CARGO_BUILD_BUILD_DIR").or_else(|| setting("build-dir")),
        ),
    ];
    // A template, such as `{workspace-path-hash}`, gives each tree a folder of its own.
    let is_fixed = |folder: &PathBuf| !folder.to_string_lossy().contains('{');
    let absolute = |folder| crate::sys::files::resolve_folders(&root.join(folder));
    chosen
        .into_iter()
        .filter_map(|(name, it)| Some((name, absolute(it.filter(is_fixed)?))))
        .collect()
}

/// Moves a build folder that the command itself puts outside the project to below `aside`.
pub fn with_own_target(command: &str, aside: &str) -> String {
    let pattern =
        r#"((?:CARGO_TARGET_DIR=|--target-dir[= ]+)["']?)([/~][^\s"']*|\$\{?HOME\b[^\s"']*)"#;
    let Ok(choice) = Regex::new(pattern) else { return command.to_owned() };
    let moved = |found: &Captures| match found[2].starts_with(aside) {
        true => found[0].to_owned(),
        false => format!("{}{aside}/target/{}", &found[1], &found[2]),
    };
    choice.replace_all(command, moved).into_owned()
}
