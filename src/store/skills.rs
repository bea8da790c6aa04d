//! Finding loops. One under `.claude` wins over one under `.agents`, and then a project's over
//! a global one. For a host, only what it can have loaded counts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use crate::hosts::{Host, NATIVE};
use crate::model::preset;
use crate::model::skill::{self, FOLDER_PREFIX, Loop};
use crate::model::values::words;
use crate::syntax::text;
use crate::sys::files::TextFile;

/// Where the hosts other than Claude Code look for skills, in a project and at home.
pub const SHARED_FOLDER: &str = ".agents";

words! {
    pub enum LoopScope {
        Project = "project",
        Global = "global",
    }
}

/// A loop's file, not yet read.
#[derive(Clone, Debug)]
pub struct StoredLoop {
    pub name: String,
    pub path: PathBuf,
    pub scope: LoopScope,
    /// Where its check runs.
    pub root: PathBuf,
}

impl StoredLoop {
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
    let has_skills = |folder: &Path| {
        [".claude/skills", ".agents/skills"].iter().any(|skills| folder.join(skills).exists())
    };
    let is_root = |folder: &&Path| is_repository(folder) || has_skills(folder);
    project_folders(folder).into_iter().find(is_root).unwrap_or(folder).to_owned()
}

/// Sandboxes leave empty `.git` folders about, which git passes over too.
fn is_repository(folder: &Path) -> bool {
    folder.join(".git/HEAD").exists() || folder.join(".git").is_file()
}

/// `folder` and its parents, up to the top of its repository. The home folder is left out, since
/// its `.claude` holds the user's global loops.
fn project_folders(folder: &Path) -> Vec<&Path> {
    let home = user_home();
    let mut folders = Vec::new();
    for folder in folder.ancestors().take_while(|folder| Some(*folder) != home.as_deref()) {
        folders.push(folder);
        if is_repository(folder) {
            break;
        }
    }
    folders
}

/// Every loop that can be used from `folder`, by name.
pub fn list(folder: &Path) -> Vec<StoredLoop> {
    list_for(None, folder)
}

fn list_for(host: Option<&Host>, folder: &Path) -> Vec<StoredLoop> {
    let project = project_folders(folder).into_iter().flat_map(|root| {
        [".claude", SHARED_FOLDER].map(|dir| (root.join(dir), LoopScope::Project, root.to_owned()))
    });
    let plugin =
        std::env::var_os("CLAUDE_PLUGIN_ROOT").map(|root| Path::new(&root).join("skill-templates"));
    let global = [global_claude_dir(), user_home().map(|home| home.join(SHARED_FOLDER)), plugin];
    let global =
        global.into_iter().flatten().map(|dir| (dir, LoopScope::Global, project_root(folder)));
    let mut places: Vec<_> = project.chain(global).collect();
    match host {
        // Its agent may write there unasked, and so would choose the command that we run.
        Some(host) if host.is_native() => places.retain(|(dir, ..)| !dir.ends_with(SHARED_FOLDER)),
        Some(_) => {}
        None => places.sort_by_key(|(dir, ..)| dir.ends_with(SHARED_FOLDER)),
    }
    let mut loops = BTreeMap::new();
    for (dir, scope, root) in places {
        for entry in std::fs::read_dir(dir.join("skills")).into_iter().flatten().flatten() {
            let (folder_name, path) = (entry.file_name(), entry.path().join("SKILL.md"));
            let name = folder_name.to_str().and_then(|name| name.strip_prefix(FOLDER_PREFIX));
            if let Some(name) = name
                && path.is_file()
            {
                let stored = StoredLoop { name: name.to_owned(), path, scope, root: root.clone() };
                loops.entry(name.to_owned()).or_insert(stored);
            }
        }
    }
    loops.into_values().collect()
}

/// The loop of this name, with or without its `me:loop:` prefix.
pub fn find(folder: &Path, name: &str) -> Result<StoredLoop> {
    let is_agent =
        NATIVE.session_variable.and_then(std::env::var_os).is_some_and(|id| !id.is_empty());
    find_for(is_agent.then_some(NATIVE), folder, name)
}

pub fn find_for(host: Option<&Host>, folder: &Path, name: &str) -> Result<StoredLoop> {
    let name = skill::loop_name(name).unwrap_or(name);
    let loops = list_for(host, folder);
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
