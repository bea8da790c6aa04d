//! Converting hand-written loops, which Claude Code does not find at `skills/me/loop/<name>/`.
//!
//! The original is only ever read.

mod condition;
mod frontmatter;
mod hand_written;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

pub use self::hand_written::ImportDraft;
use crate::model::skill::{self, COMMAND_PREFIX, FOLDER_PREFIX};
use crate::store::skills::{self, LoopScope};
use crate::syntax::text;
use crate::sys::files::{self, TextFile};

/// Deep enough to reach `.claude/skills/me/loop/<name>/SKILL.md` from a project's root.
const MAX_DEPTH: usize = 6;

/// A hand-written loop, not yet read.
#[derive(Clone, Debug, serde::Serialize)]
pub struct ForeignLoop {
    pub name: String,
    pub path: PathBuf,
}

impl ForeignLoop {
    /// A skill is named by its folder, and any other file by itself.
    fn at(path: PathBuf) -> Self {
        let whole = files::real(&path);
        let name = if is_skill_file(&path) {
            whole.parent().and_then(Path::file_name)
        } else {
            path.file_stem()
        };
        let name = name.unwrap_or_default().to_string_lossy();
        let name = crate::syntax::markdown::unaccented(skill::loop_name(&name).unwrap_or(&name));
        Self { name: name.replace([' ', '.'], "-"), path }
    }

    /// The keys in `given` come from flags, so the file may say them in prose.
    pub fn read(&self, given: &[&str]) -> Result<ImportDraft> {
        hand_written::read(&self.name, &TextFile::read(&self.path)?.text, given)
            .map_err(|mistake| anyhow!("{}:{}: {mistake}", self.path.display(), mistake.line))
    }

    /// A loop from the user's own folder stays one for all projects.
    pub fn scope(&self) -> LoopScope {
        let real = |path: &Path| files::canonical(path).ok();
        let global = skills::global_claude_dir().and_then(|folder| real(&folder));
        match real(&self.path).zip(global) {
            Some((path, global)) if path.starts_with(&global) => LoopScope::Global,
            _ => LoopScope::Project,
        }
    }

    /// The files under `commands/` that answer to the same slash command.
    pub fn shims(&self, cwd: &Path) -> Vec<PathBuf> {
        let whole = std::path::absolute(&self.path).unwrap_or_default();
        let own =
            whole.ancestors().find(|folder| folder.ends_with("skills")).and_then(Path::parent);
        let names =
            [format!("me/loop/{}.md", self.name), format!("{COMMAND_PREFIX}{}.md", self.name)];
        let folders = claude_folders(cwd).chain(own.map(Path::to_owned));
        let shims =
            folders.flat_map(|folder| names.clone().map(|n| folder.join("commands").join(n)));
        let mut shims: Vec<_> = shims.filter_map(|shim| files::canonical(shim).ok()).collect();
        shims.sort();
        shims.dedup();
        shims
    }
}

/// The file at `path`, or the hand-written loops below it.
pub fn sources(path: &Path) -> Result<Vec<ForeignLoop>> {
    if !fs_err::metadata(path)?.is_dir() {
        return Ok(vec![ForeignLoop::at(path.to_owned())]);
    }
    let mut files = Vec::new();
    collect(path, MAX_DEPTH, &mut files);
    // One that cannot be read is kept, so that its fault is reported.
    let is_loop = |file: &PathBuf| {
        let is_in_place = file.ancestors().nth(2).is_some_and(|folder| folder.ends_with("me/loop"));
        is_in_place || TextFile::read(file).map_or(true, |file| hand_written::is_loop(&file.text))
    };
    files.retain(is_loop);
    files.sort();
    ensure!(!files.is_empty(), "no hand-written loop under {}; name its SKILL.md", path.display());
    Ok(files.into_iter().map(ForeignLoop::at).collect())
}

/// The hand-written loops of this project and this user that have not been imported.
pub fn pending(cwd: &Path) -> Vec<ForeignLoop> {
    let known = skills::list(cwd);
    let found = claude_folders(cwd).flat_map(|folder| sources(&folder.join("skills/me/loop")));
    let mut found: Vec<_> = found.flatten().collect();
    found.retain(|source| known.iter().all(|stored| stored.name != source.name));
    found.dedup_by(|a, b| a.path == b.path);
    found
}

/// What `list` and `doctor` say of a pending loop.
pub fn hint(source: &ForeignLoop, cwd: &Path) -> String {
    let path = source.path.strip_prefix(cwd).unwrap_or(&source.path);
    format!(
        "`{}` is a hand-written loop, which loophook does not enforce; convert it with \
         `loophook import {}`",
        source.name,
        text::shell_word(&path.to_string_lossy())
    )
}

fn claude_folders(cwd: &Path) -> impl Iterator<Item = PathBuf> {
    [skills::project_root(cwd).join(".claude")].into_iter().chain(skills::global_claude_dir())
}

fn collect(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = entry.path();
        let is_ours = name.starts_with(FOLDER_PREFIX) || super::templates::has_skill(&name);
        if is_skill_file(&path) {
            files.push(path);
        } else if depth > 1 && !is_ours && !matches!(&*name, ".git" | "node_modules" | "target") {
            collect(&path, depth - 1, files);
        }
    }
}

fn is_skill_file(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
}
