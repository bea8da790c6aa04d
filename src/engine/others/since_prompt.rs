//! What git has brought into a work tree since a prompt.
//!
//! A prompt has no time to ask git anything, so it notes only the size of HEAD's reflog. The
//! entries after that say where HEAD was, and which commits the agent has made.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::commits::{self, History};
use crate::sys::files;
use crate::sys::git::Git;
use crate::tree::listing;
use crate::tree::snapshot::replay::Change;

struct Move<'a> {
    from: &'a str,
    to: &'a str,
    /// Such as `checkout: moving from main to fix`.
    action: &'a str,
}

pub fn reflog_bytes(top: &Path) -> u64 {
    reflog(top).metadata().map_or(0, |reflog| reflog.len())
}

/// The changes that are no work of the agent's: a switch of branches, and other people's commits.
pub fn brought_in_by_git(top: &Path, reflog_bytes: u64) -> Result<Vec<Change>> {
    let reflog = files::if_present(fs_err::read(reflog(top)))?.unwrap_or_default();
    let added = reflog.get(usize::try_from(reflog_bytes)?..).unwrap_or_default();
    let added = String::from_utf8_lossy(added);
    let moves: Vec<_> = added.lines().map_while(parse).collect();
    // A repository that had no commit at the prompt starts from an id of zeros.
    let Some(first) = moves.first().filter(|first| !first.from.trim_matches('0').is_empty()) else {
        return Ok(Vec::new());
    };

    let is_commit = |step: &&Move| commits::makes_a_commit(step.action);
    let before_any_commit = moves.iter().take_while(|step| !is_commit(step));
    let switch = before_any_commit.filter(|step| step.action.starts_with("checkout:")).last();
    let start = switch.map_or(first.from, |switch| switch.to);
    let mut changes = Vec::new();
    if start != first.from {
        changes.push(commits::change_between(top, Some(first.from), start)?);
    }

    let made: Vec<_> = moves.iter().filter(is_commit).map(|step| step.to).collect();
    let mut at_prompt = commits::newest_branches(top, &made);
    at_prompt.push(start.to_owned());
    if let Some(mut history) = History::begin(top, Some(start))? {
        changes.extend(history.advance(top, &at_prompt)?);
    }
    Ok(changes)
}

/// What the newest stash took out of the work tree, if the stashes have changed since `prompt`.
/// `repository` is the git folder that all worktrees share.
pub fn stashed_since(top: &Path, repository: &Path, prompt: SystemTime) -> Result<Change> {
    let written = repository.join("logs/refs/stash").metadata().and_then(|log| log.modified());
    let exists = |commit: &str| Git::at(top).args(["rev-parse", "--verify", commit]).text().is_ok();
    if !written.is_ok_and(|written| written >= prompt) || !exists("refs/stash") {
        return Ok(Change::default());
    }
    let mut change = commits::change_between(top, Some("refs/stash"), "refs/stash^1")?;
    // The third parent holds the untracked files.
    if exists("refs/stash^3") {
        let added = commits::change_between(top, None, "refs/stash^3")?;
        change.before.extend(added.after);
        change.after.extend(added.before);
    }
    Ok(change)
}

fn reflog(top: &Path) -> PathBuf {
    listing::git_folder(top).join("logs/HEAD")
}

/// `None` for the rest of a line, which is what we read if git has shortened the reflog meanwhile.
fn parse(line: &str) -> Option<Move<'_>> {
    let (ids, action) = line.split_once('\t').unwrap_or((line, ""));
    let mut words = ids.split(' ');
    let from = words.next()?;
    let to = words.next()?;
    let is_id = |word: &str| word.len() >= 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id(from) && is_id(to)).then_some(Move { from, to, action })
}
