//! The repositories in which every turn is checked, and what is kept for each of their checkouts.
//!
//! `always/<repository>/setting.json` exists while it is on. Each checkout has a folder beside it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::skill::Loop;
use crate::model::snapshots::Snapshots;
use crate::sys::files::{self, Lock};
use crate::sys::{owned, versioned};

const VERSION: u32 = 1;
const FOLDER: &str = "always";
const SETTING: &str = "setting.json";
const CHECKOUT: &str = "checkout.json";
const UNCHECKED: &str = "unchecked";

/// What `arm --always` has frozen.
#[derive(Serialize, Deserialize)]
pub struct AlwaysOn {
    /// Where the checks run, from the top of a checkout.
    pub folder: PathBuf,
    #[serde(rename = "loop")]
    pub looped: Loop,
}

/// One work tree of a repository, which need not have always-on turned on.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    pub top: PathBuf,
    /// The git folder that all its worktrees share.
    pub repository: PathBuf,
}

/// What the last turn in a checkout has left for the next.
#[derive(Serialize, Deserialize)]
pub struct Prepared {
    /// Shared by all sessions, so that a prompt reads only the files that have been touched.
    pub snapshots: Snapshots,
    /// The commands that the last turn was held to.
    pub commands: Vec<String>,
}

/// False if no repository has it on. This is all that a prompt costs those who do not use it.
pub fn is_on_anywhere() -> Result<bool> {
    Ok(super::location()?.join(FOLDER).exists())
}

impl Checkout {
    pub fn is_on(&self) -> Result<bool> {
        Ok(self.repository_folder()?.join(SETTING).exists())
    }

    pub fn setting(&self) -> Result<Option<AlwaysOn>> {
        versioned::read(&self.repository_folder()?.join(SETTING), VERSION)
    }

    pub fn turn_on(&self, setting: &AlwaysOn) -> Result<()> {
        super::home()?;
        owned::claim(&self.repository_folder()?)?;
        versioned::write(&self.repository_folder()?.join(SETTING), VERSION, setting)
    }

    pub fn turn_off(&self) -> Result<()> {
        owned::remove(&self.repository_folder()?)?;
        // This fails while another repository has it on, and then the folder must stay.
        let _ = fs_err::remove_dir(super::location()?.join(FOLDER));
        Ok(())
    }

    pub fn prepared(&self) -> Result<Option<Prepared>> {
        versioned::read(&self.folder()?.join(CHECKOUT), VERSION)
    }

    pub fn save(&self, prepared: &Prepared) -> Result<()> {
        versioned::write(&self.folder()?.join(CHECKOUT), VERSION, prepared)
    }

    /// Makes the next use of the checkout take a first snapshot again.
    pub fn start_over(&self) -> Result<()> {
        owned::remove(&self.folder()?.join(CHECKOUT))
    }

    /// Notes that a session has ended in the middle of a turn which had changed files.
    pub fn note_unchecked_edits(&self) -> Result<()> {
        files::write_scratch(&self.folder()?.join(UNCHECKED), "")
    }

    /// True for only the first caller after such a note.
    pub fn take_note_of_unchecked_edits(&self) -> Result<bool> {
        Ok(files::if_present(fs_err::remove_file(self.folder()?.join(UNCHECKED)))?.is_some())
    }

    /// Held while the checkout is prepared, or a turn's run is started in it.
    pub fn lock(&self) -> Result<Lock> {
        Lock::acquire(&self.folder()?.join("lock"))
    }

    /// Deletes what is kept for the repository's worktrees that have been removed.
    pub fn forget_removed_worktrees(&self) -> Result<()> {
        for entry in fs_err::read_dir(self.repository_folder()?)? {
            let folder = entry?.path();
            let prepared = versioned::read::<Prepared>(&folder.join(CHECKOUT), VERSION);
            if matches!(prepared, Ok(Some(prepared)) if !prepared.snapshots.top.exists()) {
                owned::remove(&folder)?;
            }
        }
        Ok(())
    }

    pub fn folder(&self) -> Result<PathBuf> {
        Ok(self.repository_folder()?.join(short_key(&self.top)))
    }

    fn repository_folder(&self) -> Result<PathBuf> {
        Ok(super::location()?.join(FOLDER).join(short_key(&self.repository)))
    }
}

fn short_key(path: &Path) -> String {
    files::key(path)[..16].to_owned()
}
