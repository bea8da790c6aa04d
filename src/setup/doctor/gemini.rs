//! The settings and the folder trust under which Gemini CLI would skip our hooks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::layers::Layers;
use super::report::{Level, Report};
use crate::setup::registration::PROGRAM;
use crate::setup::target::Target;
use crate::sys::files;

pub(super) fn examine(report: &mut Report, targets: &[Target], cwd: &Path) {
    let layers = Layers::read(report, targets.iter().map(Target::settings));
    if let Some(path) = layers.setting("/hooksConfig/enabled", false) {
        let cause = "`hooksConfig.enabled` switches every hook off; remove it";
        report.problem("settings", format!("{}: {cause}", path.display()));
    }
    for line in layers.merged("/hooksConfig/disabled") {
        let handler = json!({ "command": line });
        if line == PROGRAM
            || targets.iter().any(|target| target.route().program_of(&handler).is_some())
        {
            report.problem("settings", format!("`hooksConfig.disabled` holds `{line}`; remove it"));
        }
    }
    let is_trusted = layers.setting("/security/folderTrust/enabled", false).is_some()
        || std::env::var("GEMINI_CLI_TRUST_WORKSPACE").is_ok_and(|value| value == "true")
        || targets.last().is_some_and(|global| has_trust(&global.folder, cwd));
    if is_trusted {
        report.add(Level::Ok, "trust", "Gemini CLI trusts this folder");
    } else {
        report.problem(
            "trust",
            "Gemini CLI skips hooks in a folder that it does not trust; start it here and trust \
             the folder, or set GEMINI_CLI_TRUST_WORKSPACE=true",
        );
    }
}

/// Of the rules that cover the folder, the longest decides.
fn has_trust(configuration: &Path, folder: &Path) -> bool {
    let path = std::env::var_os("GEMINI_CLI_TRUSTED_FOLDERS_PATH")
        .map_or_else(|| configuration.join("trustedFolders.json"), PathBuf::from);
    let rules: BTreeMap<PathBuf, String> =
        files::read_json(&path).ok().flatten().unwrap_or_default();

    let covering = rules.iter().filter(|(path, level)| {
        let parent = if *level == "TRUST_PARENT" { path.parent() } else { None };
        files::real(folder).starts_with(files::real(parent.unwrap_or(path)))
    });
    let deciding = covering.max_by_key(|(path, _)| path.as_os_str().len());
    deciding.is_some_and(|(_, level)| level != "DO_NOT_TRUST")
}
