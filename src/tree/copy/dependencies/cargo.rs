//! Cargo's build folders.
//!
//! Cargo takes two trees that share one for the same tree. A build in a copy would then answer
//! for the original, and the other way round.

use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

use crate::sys::files;

pub struct BuildFolder {
    /// The variable that overrides whatever has chosen the folder.
    pub variable: &'static str,
    pub folder: PathBuf,
}

/// The build folders that variables or settings choose for the project at `root`.
pub fn shared_folders(root: &Path) -> Vec<BuildFolder> {
    let target = variable("CARGO_TARGET_DIR")
        .or_else(|| variable("CARGO_BUILD_TARGET_DIR"))
        .or_else(|| setting(root, "target-dir"));
    let build = variable("CARGO_BUILD_BUILD_DIR").or_else(|| setting(root, "build-dir"));
    let mut folders = Vec::new();
    for (variable, chosen) in [("CARGO_TARGET_DIR", target), ("CARGO_BUILD_BUILD_DIR", build)] {
        // A template, such as `{workspace-path-hash}`, gives each tree a folder of its own.
        if let Some(folder) = chosen
            && !folder.to_string_lossy().contains('{')
        {
            folders
                .push(BuildFolder { variable, folder: files::resolve_folders(&root.join(folder)) });
        }
    }
    folders
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder that a key under `[build]` names, in the nearest of Cargo's settings files to have it.
fn setting(root: &Path, key: &str) -> Option<PathBuf> {
    let home = variable("CARGO_HOME").or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let folders = root.ancestors().map(|folder| folder.join(".cargo")).chain(home);
    let mut files = folders.flat_map(|folder| [folder.join("config"), folder.join("config.toml")]);
    files.find_map(|file| {
        let config: toml::Table = std::fs::read_to_string(&file).ok()?.parse().ok()?;
        Some(file.parent()?.parent()?.join(config.get("build")?.get(key)?.as_str()?))
    })
}

/// Moves a build folder that the command itself puts outside the project to below `aside`.
pub fn with_own_target(command: &str, aside: &str) -> String {
    let pattern =
        r#"((?:CARGO_TARGET_DIR=|--target-dir[= ]+)["']?)([/~][^\s"']*|\$\{?HOME\b[^\s"']*)"#;
    let Ok(choice) = Regex::new(pattern) else { return command.to_owned() };
    let moved = |found: &Captures| {
        let (option, folder) = (&found[1], &found[2]);
        if folder.starts_with(aside) {
            format!("{option}{folder}")
        } else {
            format!("{option}{aside}/target/{folder}")
        }
    };
    choice.replace_all(command, moved).into_owned()
}
