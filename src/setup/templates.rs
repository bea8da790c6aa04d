//! The skills and agents that `install` writes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};

use super::manifest::digest;
use super::registration::{PROGRAM, SAFE_VERBS};
use super::skill;
use super::target::{Audience, Target};
use crate::hosts;
use crate::model::skill::{FOLDER_PREFIX, Loop, loop_name};
use crate::store::skills::{self, StoredLoop};
use crate::sys::files::TextFile;

/// A file of `skill-templates/`. It has the same path under `.claude/`.
struct Template {
    path: &'static str,
    text: &'static str,
}

macro_rules! templates {
    ($($path:literal,)+) => {
        &[$(Template { path: $path, text: include_str!(concat!("../../skill-templates/", $path)) }),+]
    };
}

const TEMPLATES: &[Template] = templates![
    "agents/loop-checker.md",
    "agents/loop-maker.md",
    "agents/loop-monitor.md",
    "skills/me-create-loop/SKILL.md",
    "skills/me-goalkeeper/SKILL.md",
    "skills/me-loop-ci-until-green/SKILL.md",
    "skills/me-loop-feature/SKILL.md",
    "skills/me-loop-keep-green/SKILL.md",
    "skills/me-loop-lint-clean/SKILL.md",
    "skills/me-loop-review-until-clean/SKILL.md",
    "skills/me-loop-test-until-green/SKILL.md",
    "skills/me-run-loop/SKILL.md",
    "skills/me-run-plan/SKILL.md",
    "skills/me-setup-loop/SKILL.md",
    "skills/me-sync-loop/SKILL.md",
];

/// Whether `install` writes a skill into a folder of this name.
pub fn has_skill(folder: &str) -> bool {
    TEMPLATES.iter().any(|template| template.path.split('/').nth(1) == Some(folder))
}

/// A loop as we ship it, whether or not it is installed.
pub fn ready_loop(name: &str) -> Result<Loop> {
    let has_name =
        |template: &&Template| template.path.split('/').find_map(loop_name) == Some(name);
    let template =
        TEMPLATES.iter().find(has_name).with_context(|| format!("no loop is `{name}`"))?;
    Loop::parse(name, template.text).map_err(|mistake| anyhow!("{}: {mistake}", template.path))
}

/// Every file that an install puts at `target`, by the name that [`Target::file`] takes.
pub fn files(target: &Target) -> Result<BTreeMap<String, String>> {
    let mut files = BTreeMap::new();
    for Template { path, text } in TEMPLATES {
        let text = text.replace("\r\n", "\n");
        let rendered = match (target.host.is_native(), path.split('/').find_map(loop_name)) {
            (true, None) => skill::with_hooks(path.split('/').nth(1).unwrap_or(path), &text),
            (true, Some(name)) => skill::complete(name, &text),
            (_, Some(name)) => skill::portable(name, &text),
            // The agents and the other skills are written for Claude Code's tools.
            (_, None) => continue,
        };
        files.insert((*path).to_owned(), rendered.context(*path)?);
    }
    files.extend((target.host.rules)(&SAFE_VERBS.map(|verb| format!("{PROGRAM} {verb}"))));
    if !target.host.is_native() {
        files.extend(pointers(target)?);
    }
    Ok(files)
}

/// A skill that leads to each loop that the user has made or edited under `.claude`.
fn pointers(target: &Target) -> Result<Vec<(String, String)>> {
    let claude = Target::new(hosts::NATIVE, target.reach, &target.root)?;
    let shipped = files(&claude)?;
    let mut pointers = Vec::new();
    for stored in skills::list(&target.root) {
        let name = format!("skills/{FOLDER_PREFIX}{}/SKILL.md", stored.name);
        let text = TextFile::read(&stored.path).unwrap_or_default().text;
        let is_ours = shipped.get(&name).is_some_and(|ours| digest(ours) == digest(&text));
        if stored.path == claude.file(&name) && !is_ours {
            pointers.push((name, pointer(&stored, target)?));
        }
    }
    Ok(pointers)
}

fn pointer(stored: &StoredLoop, target: &Target) -> Result<String> {
    let path = match target.reach {
        Audience::Global => &stored.path,
        _ => stored.path.strip_prefix(&target.root)?,
    };
    let description = stored.load().map(|loaded| loaded.description).ok();
    let description = description.filter(|text| !text.is_empty());
    let description = description.unwrap_or_else(|| format!("The loop {}", stored.name));
    skill::pointer(&stored.name, &description, &path.to_string_lossy().replace('\\', "/"))
}
