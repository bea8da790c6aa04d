//! One look at the work tree, which finds the author of each change since the last look.
//!
//! The sources are asked in the order of their certainty, and each explains part of the difference:
//! other people's commits, what other runs have claimed, the tool calls of other sessions. The rest
//! is the agent's, unless the run is paused and no tool call of its own session is behind it.

use anyhow::Result;
use jiff::Timestamp;

use super::commits;
use super::ledger::{self, Attribution, Author, Authorship};
use super::tool_calls::Calls;
use crate::store::runs::Run;
use crate::sys::names;
use crate::tree::snapshot::replay::Change;
use crate::tree::snapshot::{Snapshots, compose};

/// A write that was announced may wait this long for a person's permission. After that we take it
/// to have been refused.
const PERMISSION_SECONDS: i64 = 600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LookCause {
    /// The agent presents its work, so its neighbours may take what is unexplained to be its own.
    Stop,
    Other,
}

/// What other people's commits have changed since this was last asked.
pub fn new_commits(run: &Run, ledger: &mut Authorship) -> Result<Vec<Change>> {
    match &mut ledger.history {
        Some(history) => {
            history.advance(&run.record.place().top, &commits::commits_at_arming(run)?)
        }
        None => Ok(Vec::new()),
    }
}

/// The caller holds the lock of the ledgers, and writes this one afterwards.
pub fn look(run: &Run, ledger: &mut Authorship, occasion: LookCause) -> Result<()> {
    let commits = new_commits(run, ledger)?;
    look_after(run, ledger, commits, occasion)
}

/// The same, for a caller that has asked for the [`new_commits`] already.
pub fn look_after(
    run: &Run,
    ledger: &mut Authorship,
    commits: Vec<Change>,
    occasion: LookCause,
) -> Result<()> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(()) };
    Look::new(run, snapshots, ledger)?.attribute(commits, occasion)
}

pub struct Look<'a> {
    run: &'a Run,
    snapshots: &'a Snapshots,
    ledger: &'a mut Authorship,
    now: String,
    at: Timestamp,
    /// The tree of the last look, with the changes that have been explained so far.
    explained: String,
}

impl<'a> Look<'a> {
    /// The caller holds the lock of the ledgers.
    pub fn new(run: &'a Run, snapshots: &'a Snapshots, ledger: &'a mut Authorship) -> Result<Self> {
        let now = snapshots.take()?;
        let explained = ledger.seen.clone();
        Ok(Self { run, snapshots, ledger, now, at: Timestamp::now(), explained })
    }

    fn attribute(mut self, commits: Vec<Change>, occasion: LookCause) -> Result<()> {
        for change in commits {
            self.take_commit(change)?;
        }
        let top = &self.snapshots.top;
        let neighbours = self.ledger.neighbours.iter().filter_map(|id| ledger::neighbour(id, top));
        let mut neighbours: Vec<_> = neighbours.collect();
        self.take_claims(&neighbours)?;
        self.take_announced()?;
        self.take_tool_calls(&neighbours)?;

        let mut rest = self.snapshots.differing(&self.explained, &self.now)?;
        neighbours.retain(|neighbour| neighbour.record.state.is_live());
        if self.ledger.is_agent_away {
            let own = self.extract_work_in_pause(&mut rest);
            self.take_from_work_tree(Author::Agent, own)?;
            self.take_from_work_tree(Author::User, rest)?;
        } else if occasion == LookCause::Stop && !neighbours.is_empty() {
            self.take_from_work_tree(Author::Agent, rest)?;
        }
        self.ledger.neighbours = neighbours.iter().map(|run| run.id().to_owned()).collect();
        self.ledger.seen = self.now;
        self.ledger.seen_at = self.at;
        Ok(())
    }

    /// Takes out of `changed` the files that the session's own tool calls account for.
    fn extract_work_in_pause(&mut self, changed: &mut Vec<String>) -> Vec<String> {
        let Some(calls) = &mut self.ledger.calls_in_pause else { return Vec::new() };
        let is_own =
            |name: &mut String| calls.files.remove(&compose::path_of(name)) || calls.is_running;
        changed.extract_if(.., is_own).collect()
    }

    /// Records that we have changed these files ourselves since the last look.
    pub fn claim(mut self, paths: Vec<String>) -> Result<()> {
        self.take_from_work_tree(Author::Agent, paths)?;
        // The time of the last look stays, since the neighbours' steps have not been read.
        self.ledger.seen = self.explained;
        Ok(())
    }

    fn take_commit(&mut self, mut change: Change) -> Result<()> {
        let paths: Vec<_> = change.after.keys().cloned().collect();
        let seen = self.snapshots.blobs_of(&self.explained, &paths)?;
        for (path, blob) in self.snapshots.blobs_of(&self.now, &paths)? {
            let is_on_disk = self.snapshots.top.join(names::path(&path)).is_file();
            match &blob {
                // Snapshots leave this file out, so in the base it would look deleted.
                None if is_on_disk => {
                    change.before.remove(&path);
                    change.after.remove(&path);
                }
                // The base must name a large file by the same placeholder as the snapshots do.
                Some(large) if !compose::is_kept(large) => {
                    change.before.insert(path.clone(), seen[&path].clone());
                    change.after.insert(path, blob);
                }
                _ => {}
            }
        }
        self.take(Author::User, &change)
    }

    fn take_claims(&mut self, neighbours: &[Run]) -> Result<()> {
        let mut claims = Vec::new();
        for neighbour in neighbours {
            let steps = Authorship::of(neighbour)?.into_iter().flat_map(|ledger| ledger.steps);
            let is_new = |step: &Attribution| {
                step.author == Author::Agent && step.noticed_at > self.ledger.seen_at
            };
            claims.extend(steps.filter(is_new).map(|step| (neighbour, step)));
        }
        claims.sort_by_key(|(_, step)| step.noticed_at);
        for (neighbour, step) in claims {
            let Some(theirs) = &neighbour.record.arming.snapshots else { continue };
            let mut change = theirs.change(&step.from, &step.to, &step.paths)?;
            // We looked while that change was being made, and have attributed its first part.
            if step.since < self.ledger.seen_at {
                change.before = self.snapshots.blobs_of(&self.explained, &step.paths)?;
            }
            self.take(Author::Neighbour(neighbour.id().to_owned()), &change)?;
        }
        Ok(())
    }

    fn take_announced(&mut self) -> Result<()> {
        if self.ledger.announced.is_empty() {
            return Ok(());
        }
        let changed = self.snapshots.differing(&self.explained, &self.now)?;
        let mut written = Vec::new();
        self.ledger.announced.retain(|_, announcement| {
            let names = compose::stored_names(&announcement.path);
            let has_happened = changed.iter().any(|name| names.contains(name));
            written.extend(names.into_iter().filter(|name| changed.contains(name)));
            !has_happened && self.at.as_second() - announcement.at.as_second() < PERMISSION_SECONDS
        });
        self.take_from_work_tree(Author::User, written)
    }

    fn take_tool_calls(&mut self, neighbours: &[Run]) -> Result<()> {
        if neighbours.is_empty() {
            return Ok(());
        }
        let top = &self.snapshots.top;
        let own_calls = Calls::of(self.run)?;
        for neighbour in neighbours {
            let calls = Calls::of(neighbour)?;
            let mut paths = self.snapshots.differing(&self.explained, &self.now)?;
            paths.retain(|name| {
                let path = compose::path_of(name);
                let evidence = calls.evidence(top, &path);
                // Their command may merely have been running while ours rewrote our own work.
                let is_our_work = own_calls.has_written(&path, self.ledger.seen_at)
                    && !evidence.is_some_and(|evidence| evidence.names_the_file);
                !is_our_work && evidence > own_calls.evidence(top, &path)
            });
            self.take_from_work_tree(Author::Neighbour(neighbour.id().to_owned()), paths)?;
        }
        Ok(())
    }

    /// Gives an author all that is still unexplained in these files.
    fn take_from_work_tree(&mut self, author: Author, paths: Vec<String>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let to = self.snapshots.compose(&self.explained, &self.now, &paths)?;
        let from = std::mem::replace(&mut self.explained, to.clone());
        self.record(author, from, to, paths);
        Ok(())
    }

    /// Gives an author a change that is known by itself, whatever else those files have had.
    fn take(&mut self, author: Author, change: &Change) -> Result<()> {
        let from = self.snapshots.with_blobs(&self.explained, &change.before)?;
        let to = self.snapshots.with_blobs(&self.explained, &change.after)?;
        let paths = self.snapshots.differing(&from, &to)?;
        if !paths.is_empty() {
            self.explained = self.snapshots.replay(&self.explained, change)?.tree;
            self.record(author, from, to, paths);
        }
        Ok(())
    }

    fn record(&mut self, author: Author, from: String, to: String, paths: Vec<String>) {
        let waiting = if author == Author::Agent { Vec::new() } else { paths.clone() };
        self.ledger.are_results_outdated |= author != Author::Agent;
        self.ledger.steps.push(Attribution {
            author,
            from,
            to,
            paths,
            waiting,
            base_before: None,
            since: self.ledger.seen_at,
            noticed_at: self.at,
            work_tree: self.now.clone(),
            passes: self.run.record.passes().count(),
        });
    }
}
