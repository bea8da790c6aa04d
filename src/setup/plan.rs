//! Changes to files, all worked out before the first is made: bad input then costs nothing, and a
//! dry run is the real one without its last step.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::model::values::words;
use crate::store::saved;
use crate::sys::files;

words! {
    pub enum FileStep {
        Create = "create",
        Update = "update",
        Remove = "remove",
        /// The file differs from what we wrote, so it is the user's now.
        Keep = "keep",
    }
}

#[derive(Debug, Serialize)]
pub struct FileAction {
    pub action: FileStep,
    pub path: PathBuf,
    #[serde(skip)]
    content: Vec<u8>,
    /// Set for a file that holds the user's settings beside ours: what it held when we read it.
    #[serde(skip)]
    shared: Option<Vec<u8>>,
}

#[derive(Debug)]
pub struct InstallPlan {
    pub changes: Vec<FileAction>,
    /// Folders below this one go with their last file.
    root: PathBuf,
}

impl InstallPlan {
    pub(super) fn below(root: &Path) -> Self {
        Self { changes: Vec::new(), root: root.to_owned() }
    }

    /// Plans for a file of ours to hold `content`, or to be gone.
    pub(super) fn put(&mut self, path: PathBuf, content: Option<Vec<u8>>) -> Result<()> {
        self.add(path, content, false)
    }

    /// The same for a file that we share with the user. Before it is changed, a copy is kept.
    pub(super) fn put_shared(&mut self, path: PathBuf, content: Option<Vec<u8>>) -> Result<()> {
        self.add(path, content, true)
    }

    fn add(&mut self, path: PathBuf, content: Option<Vec<u8>>, is_shared: bool) -> Result<()> {
        let old = files::if_present(fs_err::read(&path))?;
        let action = match (&old, &content) {
            (old, new) if old == new => return Ok(()),
            (None, _) => FileStep::Create,
            (_, None) => FileStep::Remove,
            _ => FileStep::Update,
        };
        let shared = if is_shared { old } else { None };
        self.changes.push(FileAction {
            action,
            path,
            content: content.unwrap_or_default(),
            shared,
        });
        Ok(())
    }

    pub(super) fn keep(&mut self, path: PathBuf) {
        let action = FileStep::Keep;
        self.changes.push(FileAction { action, path, content: Vec::new(), shared: None });
    }

    pub fn writes(&self) -> impl Iterator<Item = &FileAction> {
        self.changes.iter().filter(|change| change.action != FileStep::Keep)
    }

    pub fn apply(&self) -> Result<()> {
        for FileAction { action, path, content, shared } in self.writes() {
            if *action == FileStep::Remove {
                fs_err::remove_file(path)?;
                self.remove_empty_folders(path);
            } else if let Some(old) = shared {
                saved::keep_copy(path)?;
                // A running agent CLI saves its settings whenever the user grants a permission.
                files::apply_edit(path, old, content)?;
            } else {
                files::write_atomic(path, content)
                    .inspect_err(|_| self.remove_empty_folders(path))?;
            }
        }
        Ok(())
    }

    /// Removes the folders above a file that are now empty. `remove_dir` refuses any that is not.
    fn remove_empty_folders(&self, file: &Path) {
        let _ = (file.ancestors().skip(1))
            .take_while(|folder| folder.starts_with(&self.root) && *folder != self.root)
            .try_for_each(std::fs::remove_dir);
    }
}
