//! What Claude Code's own settings do to us.

use std::path::{Path, PathBuf};

use super::layers::Layers;
use super::report::{Level, Report};
use crate::setup::registration::command_pattern;
use crate::setup::target::Target;

pub(super) fn examine(report: &mut Report, targets: &[Target], _cwd: &Path) {
    let managed = managed_settings();
    let paths = [managed.clone()].into_iter().chain(targets.iter().map(Target::settings));
    let layers = Layers::read(report, paths);
    if let Some(path) = layers.setting("/disableAllHooks", true) {
        let cause = "`disableAllHooks` switches every hook off; remove it";
        report.problem("settings", format!("{}: {cause}", path.display()));
    }
    if layers.setting("/allowManagedHooksOnly", true) == Some(&managed) {
        let cause = "`allowManagedHooksOnly` switches our hooks off; ask your administrator";
        report.problem("settings", format!("{}: {cause}", managed.display()));
    }
    if layers.setting("/sandbox/enabled", true).is_none() {
        return;
    }
    let free = layers.merged("/sandbox/excludedCommands");
    let mut confined = vec!["block", "resume", "check"];
    confined.retain(|verb| !free.contains(&command_pattern(verb).as_str()));
    if confined.is_empty() {
        report.add(Level::Ok, "sandbox", "on; `block`, `resume` and `check` run outside it");
    } else {
        let verbs = confined.join("`, `");
        let cause = format!("on, so `{verbs}` cannot write loophook's state");
        report.problem("sandbox", format!("{cause}; run `loophook install`"));
    }
}

pub fn has_plugin(cwd: &Path) -> bool {
    let targets = Target::all(cwd).into_iter().filter(|target| target.host.is_native());
    let layers = Layers::read(&mut Report::default(), targets.map(|target| target.settings()));
    layers.setting("/enabledPlugins/loophook@loophook", true).is_some()
}

fn managed_settings() -> PathBuf {
    let folder = match std::env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    };
    Path::new(folder).join("managed-settings.json")
}
