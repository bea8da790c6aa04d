//! The files that there are to review, with their sizes.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use crate::engine;
use crate::model::pass::Pass;
use crate::model::snapshots::Diffstat;
use crate::store::runs::Run;
use crate::syntax::text::{self, count};
use crate::tree::snapshot::Root;

/// A change of at most this many lines, in at most this many files, can be shown whole.
const SMALL_LINES: u32 = 120;
const SMALL_FILES: usize = 10;
/// How far back a chain of runs that did not pass is followed.
const MAX_EARLIER_RUNS: usize = 20;

#[derive(Default, Serialize)]
pub struct Files {
    /// What to compare. The paths in `list` are the part of that which is the agent's work.
    pub trees: Option<Trees>,
    /// The size of the change, and whose it is. `None` if nothing is known to have changed.
    pub sentence: Option<String>,
    pub list: Vec<ChangedFile>,
}

#[derive(Serialize)]
pub struct Trees {
    pub from: String,
    pub to: String,
}

#[derive(Serialize)]
pub struct ChangedFile {
    /// From the top of the repository.
    pub path: String,
    pub added: u32,
    pub removed: u32,
    pub is_binary: bool,
    /// Only an earlier run, which did not pass, has changed it.
    pub is_earlier: bool,
}

impl Files {
    pub fn of(run: &Run, pass: Option<&Pass>) -> Self {
        // The journal still has the totals of a run whose snapshots cannot be read.
        let mut files = Self::read(run, pass).ok().flatten().unwrap_or_default();
        files.describe(run);
        files
    }

    fn read(run: &Run, pass: Option<&Pass>) -> Result<Option<Self>> {
        let record = &run.record;
        let (Some(snapshots), Some(base), Some(to)) =
            (&record.arming.snapshots, record.base_tree(), pass.and_then(Pass::tree_after))
        else {
            return Ok(None);
        };
        let own = BTreeSet::from_iter(engine::edits(run, base, to)?);
        let (from, earlier) = earlier_work(run, base);
        let mut list = Vec::new();
        if from != to {
            for (path, lines) in snapshots.line_counts(&from, to)? {
                let is_earlier = !own.contains(&path);
                if !is_earlier || earlier.contains(&path) {
                    let [added, removed] = lines.unwrap_or_default();
                    let is_binary = lines.is_none();
                    list.push(ChangedFile { path, added, removed, is_binary, is_earlier });
                }
            }
        }
        Ok(Some(Self { trees: Some(Trees { from, to: to.to_owned() }), sentence: None, list }))
    }

    fn describe(&mut self, run: &Run) {
        let total = if self.trees.is_some() { self.total() } else { run.record.diffstat() };
        let mut parts = Vec::from_iter(total.map(size));
        if let Some((earlier, paths)) = run.record.follows() {
            parts.push(format!(
                "it stands on the work of run {earlier}, which did not pass, so review that too ({})",
                text::some_of(paths, 3)
            ));
        }
        self.sentence = (!parts.is_empty()).then(|| parts.join("; "));
    }

    /// Drops files that are not delivered, such as a `.env` that was kept out of the commit.
    pub fn leave_out(&mut self, run: &Run, paths: &[String]) {
        self.list.retain(|file| !paths.contains(&file.path));
        self.describe(run);
    }

    fn total(&self) -> Option<Diffstat> {
        let mut total = Diffstat::default();
        for file in &self.list {
            total.files += 1;
            total.added += file.added;
            total.removed += file.removed;
        }
        (total.files > 0).then_some(total)
    }

    /// The whole change as a patch, if it is small.
    pub fn small_patch(&self, run: &Run) -> Option<String> {
        let (total, Trees { from, to }) = (self.total()?, self.trees.as_ref()?);
        if self.list.len() > SMALL_FILES || total.added + total.removed > SMALL_LINES {
            return None;
        }
        let paths: Vec<_> = self.list.iter().map(|file| file.path.as_str()).collect();
        run.record.arming.snapshots.as_ref()?.patch_of(from, to, &paths).ok()
    }
}

pub fn size(Diffstat { files, added, removed }: Diffstat) -> String {
    format!("{}, +{added} -{removed}", count(files, "file"))
}

/// The base of the first run in the chain that this one follows, and the files that those runs
/// changed. Nobody is known to have reviewed them, so they are part of what would be merged.
fn earlier_work(run: &Run, own_base: &str) -> (String, BTreeSet<String>) {
    let store = |run: &Run| Some(run.record.arming.snapshots.as_ref()?.git_dir.clone());
    let (mut base, mut paths, mut later) = (own_base.to_owned(), BTreeSet::new(), run.clone());
    for _ in 0..MAX_EARLIER_RUNS {
        let Some((id, changed)) = later.record.follows() else { break };
        let Ok(earlier) = Run::open(id) else { break };
        let record = &earlier.record;
        let (Some(snapshots), Some(start)) = (&record.arming.snapshots, record.base_tree()) else {
            break;
        };
        if store(&earlier) != store(run) {
            break;
        }
        let root = Root::new(snapshots, &record.arming.root);
        paths.extend(changed.iter().map(|path| root.in_snapshot(path)));
        // The journal names only the first files of a large change.
        if let Some(end) = record.final_tree() {
            paths.extend(engine::edits(&earlier, start, end).unwrap_or_default());
        }
        base = start.to_owned();
        later = earlier;
    }
    (base, paths)
}
