//! What Claude Code's own settings do to us.

use std::path::{Path, PathBuf};

use super::layers::Layers;
use super::report::{Level, Report};
use crate::setup::registration::{command_pattern, permission};
use crate::setup::target::Target;

/// The verbs without which a loop cannot go on. The hook runs `block` only if it is alone on its line.
const SHELL_VERBS: [&str; 3] = ["block", "resume", "check"];

pub(super) fn examine(report: &mut Report, targets: &[Target], cwd: &Path) {
    let with_managed = |report: &mut Report, targets: &[Target]| {
        let own = targets.iter().map(Target::settings);
        Layers::read(report, managed_settings().into_iter().chain(own))
    };
    let layers = with_managed(report, targets);
    let managed = with_managed(report, &[]);
    if let Some(path) = layers.setting("/disableAllHooks", true) {
        let cause = "`disableAllHooks` switches every hook off; remove it";
        report.problem("settings", format!("{}: {cause}", path.display()));
    }
    examine_managed(report, &managed, cwd);
    if layers.setting("/sandbox/enabled", true).is_none() {
        return;
    }
    let Some(path) = managed.setting("/sandbox/allowUnsandboxedCommands", false) else {
        return examine_sandbox(report, &layers, "run `loophook install`");
    };
    let remedy = format!(
        "{} has `allowUnsandboxedCommands: false`, under which a project's settings free no \
         command, so run `loophook install --global`",
        path.display()
    );
    let with_global =
        with_managed(report, targets.last().map(std::slice::from_ref).unwrap_or_default());
    examine_sandbox(report, &with_global, &remedy);
}

/// These keys count only in an administrator's files.
fn examine_managed(report: &mut Report, managed: &Layers, cwd: &Path) {
    let mut problem = |path: &Path, cause: &str| {
        let message = format!("{}: {cause}; ask your administrator", path.display());
        report.problem("settings", message);
    };
    if let Some(path) = managed.setting("/allowManagedHooksOnly", true) {
        problem(path, "`allowManagedHooksOnly` switches our hooks off");
    }
    // It is `true`, or a list of the kinds that only plugins may bring.
    let only_plugins = "/strictPluginOnlyCustomization";
    for kind in ["hooks", "skills", "agents"] {
        let listing = managed.listing(only_plugins, kind);
        if let Some(path) = managed.setting(only_plugins, true).or(listing)
            && !has_plugin(cwd)
        {
            let cause =
                format!("`strictPluginOnlyCustomization` switches the installed {kind} off");
            problem(path, &cause);
        }
    }
    if let Some(path) = managed.setting("/allowManagedPermissionRulesOnly", true) {
        let allowed = managed.merged("/permissions/allow");
        let mut asking = SHELL_VERBS.to_vec();
        asking.retain(|verb| !allowed.contains(&permission(verb).as_str()));
        if !asking.is_empty() {
            let cause = format!(
                "`allowManagedPermissionRulesOnly` makes `{}` wait for permission, and leaves \
                 `loophook run` few commands",
                asking.join("`, `")
            );
            problem(path, &cause);
        }
    }
}

fn examine_sandbox(report: &mut Report, layers: &Layers, remedy: &str) {
    let free = layers.merged("/sandbox/excludedCommands");
    let mut confined = SHELL_VERBS.to_vec();
    confined.retain(|verb| !free.contains(&command_pattern(verb).as_str()));
    if confined.is_empty() {
        report.add(Level::Ok, "sandbox", "on; `block`, `resume` and `check` run outside it");
    } else {
        let cause = format!("on, so `{}` cannot write loophook's state", confined.join("`, `"));
        report.problem("sandbox", format!("{cause}; {remedy}"));
    }
}

pub fn has_plugin(cwd: &Path) -> bool {
    let targets = Target::all(cwd).into_iter().filter(|target| target.host.is_native());
    let layers = Layers::read(&mut Report::default(), targets.map(|target| target.settings()));
    layers.setting("/enabledPlugins/loophook@loophook", true).is_some()
}

/// The administrator's files, the one that wins first. Drop-ins win in the reverse order of their
/// names, and all of them over the main file.
fn managed_settings() -> Vec<PathBuf> {
    let folder = Path::new(match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    });
    let entries = std::fs::read_dir(folder.join("managed-settings.d")).into_iter().flatten();
    let mut paths: Vec<_> = entries
        .flatten()
        .filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.ends_with(".json") && !name.starts_with('.')
        })
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths.reverse();
    paths.push(folder.join("managed-settings.json"));
    paths
}
