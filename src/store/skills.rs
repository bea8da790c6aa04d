//! Finding loops. A project's loop wins over a global one of the same name, and one under
//! `.claude` over one under `.agents`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use crate::hosts::NATIVE;
use crate::model::preset;
use crate::model::skill::{self, FOLDER_PREFIX, Loop};
use crate::model::values::words;
use crate::syntax::text;
use crate::sys::files::TextFile;

/// Where the hosts other than Claude Code look for skills, in a project and at home.
pub const SHARED_FOLDER: &str = ".agents";

words! {
    pub enum Scope {
        Project = "project",
        Global = "global",
    }
}

/// A loop's file, not yet read.
#[derive(Clone, Debug)]
pub struct Stored {
    pub name: String,
    pub path: PathBuf,
    pub scope: Scope,
    /// Where its check runs.
    pub root: PathBuf,
}

impl Stored {
    pub fn load(&self) -> Result<Loop> {
        let file = TextFile::read(&self.path)?;
        let mut loaded = Loop::parse(&self.name, &file.text)
            .map_err(|mistake| anyhow!("{}:{}: {mistake}", self.path.display(), mistake.line))?;
        preset::apply_variables(&mut loaded.definition, |name| std::env::var(name).ok())?;
        Ok(loaded)
    }
}

pub fn user_home() -> Option<PathBuf> {
    directories::BaseDirs::new().map(|folders| folders.home_dir().to_owned())
}

/// The user's own `.claude` folder.
pub fn global_claude_dir() -> Option<PathBuf> {
    (NATIVE.moved_folder)().or_else(|| Some(user_home()?.join(NATIVE.folder())))
}

/// The project that `folder` lies in: the nearest folder with a repository or skills of its own.
pub fn project_root(folder: &Path) -> PathBuf {
    let marks = [".git", ".claude/skills", ".agents/skills"];
    let is_root = |folder: &&Path| marks.iter().any(|mark| folder.join(mark).exists());
    project_folders(folder).into_iter().find(is_root).unwrap_or(folder).to_owned()
}

/// `folder` and its parents, up to the top of its repository. Home is nobody's project.
fn project_folders(folder: &Path) -> Vec<&Path> {
    let home = user_home();
    let mut folders = Vec::new();
    for folder in folder.ancestors().take_while(|folder| Some(*folder) != home.as_deref()) {
        folders.push(folder);
        if folder.join(".git").exists() {
            break;
        }
    }
    folders
}

/// Every loop that can be used from `folder`, by name.
pub fn list(folder: &Path) -> Vec<Stored> {
    let project = project_folders(folder).into_iter().flat_map(|root| {
        [".claude", SHARED_FOLDER].map(|dir| (root.join(dir), Scope::Project, root.to_owned()))
    });
    let plugin =
        std::env::var_os("CLAUDE_PLUGIN_ROOT").map(|root| Path::new(&root).join("skill-templates"));
    let global = [global_claude_dir(), user_home().map(|home| home.join(SHARED_FOLDER)), plugin];
    let global = global.into_iter().flatten().map(|dir| (dir, Scope::Global, project_root(folder)));
    let mut loops = BTreeMap::new();
    for (dir, scope, root) in project.chain(global) {
        for entry in std::fs::read_dir(dir.join("skills")).into_iter().flatten().flatten() {
            let (folder_name, path) = (entry.file_name(), entry.path().join("SKILL.md"));
            let name = folder_name.to_str().and_then(|name| name.strip_prefix(FOLDER_PREFIX));
            if let Some(name) = name.filter(|_| path.is_file()) {
                let stored = Stored { name: name.to_owned(), path, scope, root: root.clone() };
                loops.entry(name.to_owned()).or_insert(stored);
            }
        }
    }
    loops.into_values().collect()
}

/// The loop of this name, with or without its `me:loop:` prefix.
pub fn find(folder: &Path, name: &str) -> Result<Stored> {
    let name = skill::loop_name(name).unwrap_or(name);
    let loops = list(folder);
    if let Some(stored) = loops.iter().find(|stored| stored.name == name) {
        return Ok(stored.clone());
    }
    match text::closest(name, loops.iter().map(|stored| stored.name.as_str())) {
        Some(other) => bail!("there is no loop `{name}`; did you mean `{other}`?"),
        None => {
            bail!("there is no loop `{name}`; see `loophook list`, or make one with `loophook new`")
        }
    }
}
