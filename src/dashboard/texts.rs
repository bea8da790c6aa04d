//! A run's logs and diffs. None of them ever changes.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::engine;
use crate::model::journal::Record;
use crate::model::pass::{CheckResult, Pass};
use crate::store;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::files;

/// The most of a log or of a file's diff that a page is sent.
const MAX_TEXT: usize = 512 << 10;

/// A larger diff of one file is folded, and so are all once this much is unfolded.
const MAX_UNFOLDED: usize = 24 << 10;
const MAX_ALL_UNFOLDED: usize = 256 << 10;

const NO_SNAPSHOT: &str = "no snapshot of the files could be taken";
const HEADER: &str = "diff --git ";

/// Two of a run's trees.
#[derive(Clone, Copy, Serialize)]
pub struct Trees<'a> {
    pub from: &'a str,
    pub to: &'a str,
}

#[derive(Serialize)]
pub struct FileDiff {
    path: String,
    added: usize,
    removed: usize,
    /// Of its patch.
    bytes: usize,
    /// `None` if it is folded, and has to be asked for.
    patch: Option<String>,
}

impl<'a> Trees<'a> {
    pub fn between(from: Option<&'a str>, to: Option<&'a str>) -> Option<Self> {
        Some(Self { from: from?, to: to? })
    }

    fn patch(self, run: &Run) -> Result<String> {
        let record = &run.record;
        let judged = record.passes().flat_map(|pass| [pass.tree.as_deref(), pass.left.as_deref()]);
        let known: Vec<_> =
            judged.flatten().chain(record.unjudged().map(|(tree, _)| tree)).collect();
        let is_ours = |tree: &str| known.contains(&tree) && !tree.starts_with('-');
        ensure!(is_ours(self.from) && is_ours(self.to), "the run has no such snapshot");
        let snapshots = record.arming.snapshots.as_ref().context(NO_SNAPSHOT)?;
        ensure!(snapshots.folder.exists(), "the run's snapshots have been deleted");
        snapshots.patch(self.from, self.to)
    }
}

/// The agent can reach this server too.
pub fn is_withheld(record: &Record, check: &CheckResult) -> bool {
    check.hidden && record.state.is_live()
}

fn pass_at(run: &Run, index: usize) -> Result<&Pass> {
    run.record.passes().nth(index).with_context(|| format!("run {} has no such pass", run.id()))
}

/// The end of a check's output.
pub fn log(run: &Run, pass: usize, check: usize) -> Result<String> {
    let check = pass_at(run, pass)?.checks.get(check).context("the pass has no such check")?;
    ensure!(!is_withheld(&run.record, check), "a hidden check is shown once its run has ended");
    ensure!(!check.log.is_empty(), "this check left no log");
    let path = files::if_present(files::canonical(run.folder.join(&check.log)))?
        .with_context(|| format!("the log {} has been deleted from the run's folder", check.log))?;
    let own_folder = files::canonical(store::runs::folder()?)?.join(run.id());
    ensure!(path.starts_with(own_folder) && path.is_file(), "the log is not in its run's folder");

    let mut file = fs_err::File::open(&path)?;
    let skipped = file.metadata()?.len().saturating_sub(MAX_TEXT as u64);
    file.seek(SeekFrom::Start(skipped))?;
    let mut bytes = Vec::new();
    file.take(MAX_TEXT as u64).read_to_end(&mut bytes)?;
    let output = String::from_utf8_lossy(&bytes);
    if skipped == 0 {
        return Ok(text::plain(&output).into_owned());
    }
    let whole_lines = output.split_once('\n').map_or(&*output, |(_, rest)| rest);
    Ok(format!("[The start is left out. All of it is in {}]\n{whole_lines}", path.display()))
}

/// What changed from the tree of one pass to that of another, as one patch.
pub fn diff(run: &Run, from: usize, to: usize) -> Result<String> {
    let tree = |index| pass_at(run, index).map(|pass| pass.tree.as_deref());
    Ok(cut(&Trees::between(tree(from)?, tree(to)?).context(NO_SNAPSHOT)?.patch(run)?))
}

/// Each file that was edited. What only the check wrote is left out, as in the summary.
pub fn files(run: &Run, trees: Trees) -> Result<Vec<FileDiff>> {
    let (patch, mut room) = (trees.patch(run)?, MAX_ALL_UNFOLDED);
    let describe = |(path, patch): (&str, &str)| {
        let hunks = || patch.lines().skip_while(|line| !line.starts_with("@@"));
        let count = |sign| hunks().filter(|line| line.starts_with(sign)).count();
        let is_unfolded = patch.len() <= MAX_UNFOLDED.min(room);
        room -= if is_unfolded { patch.len() } else { 0 };
        FileDiff {
            path: path.to_owned(),
            added: count('+'),
            removed: count('-'),
            bytes: patch.len(),
            patch: is_unfolded.then(|| patch.to_owned()),
        }
    };
    Ok(edited(run, trees, &patch)?.into_iter().map(describe).collect())
}

/// The patch of one of those files.
pub fn file(run: &Run, trees: Trees, index: usize) -> Result<String> {
    let patch = trees.patch(run)?;
    Ok(cut(edited(run, trees, &patch)?.get(index).context("the diff has no such file")?.1))
}

fn edited<'a>(run: &Run, trees: Trees, patch: &'a str) -> Result<Vec<(&'a str, &'a str)>> {
    let edits: HashSet<_> = engine::edits(run, trees.from, trees.to)?.into_iter().collect();
    let is_edit = |path: &str| edits.contains(path) || path.starts_with('"');
    Ok(by_file(patch).filter(|(path, _)| is_edit(path)).collect())
}

/// Each file's path, and its patch below the header. A path with odd letters stays in git's quotes.
fn by_file(patch: &str) -> impl Iterator<Item = (&str, &str)> {
    let files = patch.strip_prefix(HEADER).into_iter().flat_map(|rest| rest.split("\ndiff --git "));
    files.filter_map(|file| {
        // Renames are not looked for, so the header is `a/PATH b/PATH`.
        let (header, body) = file.split_once('\n')?;
        let old = header.get(..header.len() / 2)?;
        Some((old.strip_prefix("a/").unwrap_or(old), body))
    })
}

fn cut(patch: &str) -> String {
    let kept = &patch[..patch.floor_char_boundary(MAX_TEXT)];
    let rest = if kept.len() < patch.len() { "\n[The rest is left out.]" } else { "" };
    format!("{kept}{rest}")
}
