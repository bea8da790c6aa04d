//! Comparing a run's snapshots with its base, which is the one that `Record::base_tree` names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::written::Written;
use crate::change::{self, Base, Diff, Scope, Store, Watch};
use crate::check::Readings;
use crate::model::definition::{Definition, NewTests};
use crate::model::evidence::Reading;
use crate::model::journal::Record;
use crate::model::mix::Mode;
use crate::model::pass::CheckResult;
use crate::model::snapshots::{Entries, Entry, Snapshots};
use crate::store::runs::Run;
use crate::sys::files::{self, TextFile};
use crate::sys::names;
use crate::tree::snapshot::Root;

const CHECKER: &str = ".claude/agents/loop-checker.md";

/// A run's base, ready to be compared with its later snapshots.
pub struct GuardedBase<'a> {
    run: &'a Run,
    watch: Watch<'a>,
    /// It is empty if the run has no snapshots.
    base: Base<'a>,
    base_tree: Option<String>,
}

impl<'a> GuardedBase<'a> {
    /// `None` for a run that is not guarded.
    pub fn of(
        run: &'a Run,
        definition: &'a Definition,
        baseline: &'a Readings,
        now: &'a [CheckResult],
    ) -> Result<Option<Self>> {
        if !is_guarded(&run.record, definition) {
            return Ok(None);
        }
        let arming = &run.record.arming;
        let readings = baseline.values().chain(now.iter().map(|check| &check.reading));
        let mut watch = watch(&arming.root, definition, readings);
        let base_tree = base_tree(run);
        let mut entries = Entries::new();
        if let Some((snapshots, tree)) = arming.snapshots.as_ref().zip(base_tree.as_ref()) {
            watch.written = outputs(&Written::of(run), snapshots, &arming.root);
            entries = entries_of(snapshots, &arming.root, tree)?;
        }
        let store =
            Originals { snapshots: arming.snapshots.as_ref(), folder: run.of_place("guard") };
        let base = Base::new(store, entries, &watch.commands)?;
        Ok(Some(Self { run, watch, base, base_tree }))
    }

    /// The change from the base to one of the run's snapshots. Without one, no change is known.
    pub fn diff(&self, tree: Option<&str>) -> Result<Diff<'_>> {
        let arming = &self.run.record.arming;
        match (&arming.snapshots, self.base_tree.as_deref(), tree) {
            (Some(snapshots), Some(base), Some(tree)) if base != tree => {
                Diff::of(&self.watch, &self.base, &entries_of(snapshots, &arming.root, tree)?)
            }
            _ => Diff::of(&self.watch, &self.base, self.base.entries()),
        }
    }

    /// Whether the checks run tests, even if their runner cannot be read.
    pub fn runs_tests(&self) -> Result<bool> {
        Ok(Scope::new(&self.watch, &self.base)?.runs_tests)
    }

    /// Whether the checks could have been weakened unseen, for want of a snapshot.
    pub fn is_blind(&self, tree: Option<&str>) -> Result<bool> {
        let has_snapshots = self.base_tree.is_some() && tree.is_some();
        Ok(!has_snapshots && Scope::new(&self.watch, &self.base)?.guards_files())
    }
}

/// While the baseline is still being taken, its snapshot is not in the journal.
fn base_tree(run: &Run) -> Option<String> {
    let record = &run.record;
    match record.base_tree() {
        Some(tree) => Some(tree.to_owned()),
        None if record.passes_here().next().is_some() => None,
        None => record.arming.snapshots.as_ref()?.last_taken(),
    }
}

/// Whether the run holds its old tests, can ask for a test to show its work or an item's, or may
/// have to try what is red on its base.
fn is_guarded(record: &Record, definition: &Definition) -> bool {
    let has_request = record.arming.request().is_some() || definition.tasks.is_some();
    let may_ask = match definition.new_tests {
        NewTests::Required => true,
        NewTests::Auto => has_request,
        NewTests::Off => false,
    };
    definition.hardened || may_ask || record.arming.is_turn
}

/// Makes the run's snapshots, from the next one on, hold all that its checks depend on.
pub fn start_watching(run: &Run, definition: &Definition, baseline: &Readings) -> Result<()> {
    let arming = &run.record.arming;
    match &arming.snapshots {
        Some(snapshots) if is_guarded(&run.record, definition) => {
            watch_in(snapshots, &watch(&arming.root, definition, baseline.values()))
        }
        _ => Ok(()),
    }
}

pub fn watch_in(snapshots: &Snapshots, watch: &Watch) -> Result<()> {
    let read = |path: &str| {
        let file = watch.root.join(names::path(path));
        // A named pipe would never end.
        if !file.is_file() {
            return None;
        }
        change::decode(TextFile::read(&file).ok()?.text.as_bytes())
    };
    snapshots.watch(change::watchlist(watch, &Root::new(snapshots, watch.root).path(), read)?)
}

pub fn watch<'a>(
    root: &'a Path,
    definition: &'a Definition,
    readings: impl Iterator<Item = &'a Reading>,
) -> Watch<'a> {
    let contract = definition.contract();
    let readings = readings.collect::<Vec<_>>();
    let checker = definition.checker.then(|| CHECKER.to_owned());
    let tests = readings.iter().flat_map(|reading| reading.passing.iter().chain(&reading.failing));
    Watch {
        root,
        commands: contract.iter().map(|check| check.command.clone()).collect(),
        tools: readings.iter().flat_map(|reading| reading.tools.clone()).collect(),
        runs_tests: readings.iter().any(|reading| reading.runs_tests),
        reported: tests.map(String::as_str).collect(),
        reports: contract.iter().filter_map(|check| check.report.clone()).collect(),
        tests: &definition.tests,
        protect: definition.protect.iter().cloned().chain(checker).collect(),
        allow: &definition.allow,
        written: BTreeSet::new(),
    }
}

/// The files of a snapshot, by their paths from `root`.
pub fn entries_of(snapshots: &Snapshots, root: &Path, tree: &str) -> Result<Entries> {
    Ok(Root::new(snapshots, root).relative_entries(snapshots.entries_with_watched(tree)?))
}

/// [`Written::outputs`], by their paths from `root`.
pub fn outputs(written: &Written, snapshots: &Snapshots, root: &Path) -> BTreeSet<String> {
    let root = Root::new(snapshots, root);
    written.outputs(snapshots).iter().map(|path| root.relative(path)).collect()
}

/// A run's snapshots. An original that the agent needs is unpacked into `folder`.
struct Originals<'a> {
    snapshots: Option<&'a Snapshots>,
    folder: PathBuf,
}

impl Store for Originals<'_> {
    fn contents(&self, objects: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        self.snapshots.map_or(Ok(Vec::new()), |snapshots| snapshots.contents(objects))
    }

    fn way_back(&self, path: &str, entry: &Entry) -> String {
        let contents = self.contents(std::slice::from_ref(&entry.object));
        let Some(bytes) = contents.ok().and_then(|mut contents| contents.pop()?) else {
            return "Put it back as it was.".into();
        };
        if entry.mode == Mode::Link {
            return format!("Put it back; it was a link to {}", names::text(&bytes));
        }
        let original = self.folder.join("originals").join(path.replace("../", "parent/"));
        let verb =
            if entry.mode == Mode::Executable { "Put it back, executable" } else { "Put it back" };
        match files::write_scratch(&original, bytes) {
            Ok(()) => format!("{verb}; the original is {}", original.display()),
            Err(_) => format!("{verb} as it was."),
        }
    }
}
