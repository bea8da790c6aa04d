//! What we keep about a LOOP.md, out of the reach of whoever edits it: its lock, and which of
//! the commands in it a person stands behind.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::sys::files::{self, Lock};
use crate::sys::versioned;

const VERSION: u32 = 1;

/// Who a command in a LOOP.md is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CommandAuthor {
    Person,
    Agent,
}

#[derive(Default, Serialize, Deserialize)]
struct Authors {
    commands: BTreeMap<String, CommandAuthor>,
}

/// The lock that every edit of this file holds.
pub fn lock_path(list: &Path) -> Result<PathBuf> {
    Ok(folder(list)?.join("edit.lock"))
}

pub fn author(list: &Path, command: &str) -> Result<Option<CommandAuthor>> {
    Ok(read(&folder(list)?)?.commands.get(command).copied())
}

/// Records the author of each command that has none yet.
pub fn attribute(list: &Path, commands: &[String], author: CommandAuthor) -> Result<()> {
    if commands.is_empty() {
        return Ok(());
    }
    update(list, |known| {
        for command in commands {
            known.entry(command.clone()).or_insert(author);
        }
    })
}

/// Makes a command a person's, whoever wrote it.
pub fn allow(list: &Path, command: &str) -> Result<()> {
    update(list, |known| known.extend([(command.to_owned(), CommandAuthor::Person)]))
}

fn update(list: &Path, change: impl FnOnce(&mut BTreeMap<String, CommandAuthor>)) -> Result<()> {
    let folder = folder(list)?;
    let _lock = Lock::acquire(&folder.join("commands.lock"))?;
    let mut authors = read(&folder)?;
    let before = authors.commands.clone();
    change(&mut authors.commands);
    if authors.commands == before {
        Ok(())
    } else {
        versioned::write(&folder.join("commands.json"), VERSION, &authors)
    }
}

fn read(folder: &Path) -> Result<Authors> {
    Ok(versioned::read(&folder.join("commands.json"), VERSION)?.unwrap_or_default())
}

fn folder(list: &Path) -> Result<PathBuf> {
    let real = files::canonical(list).or_else(|_| std::path::absolute(list))?;

    Ok(super::home()?.join("lists").join(&files::key(&real)[..16]))
}
