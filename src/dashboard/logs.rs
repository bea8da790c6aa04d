//! The output of a run's checks.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};

use crate::model::journal::{Event, Record};
use crate::model::pass::{CheckResult, Pass};
use crate::store;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::files;

/// The most of a log or of a file's diff that a page is sent.
pub const MAX_TEXT: usize = 512 << 10;

/// The agent can reach this server too.
pub fn is_withheld(record: &Record, check: &CheckResult) -> bool {
    check.hidden && record.state.is_live()
}

pub fn pass_at(run: &Run, index: usize) -> Result<&Pass> {
    run.record.passes().nth(index).with_context(|| format!("run {} has no such pass", run.id()))
}

/// The pass of the failed approval that has this place in the journal.
pub fn approval_at(run: &Run, entry: usize) -> Result<&Pass> {
    match run.record.entries.get(entry).map(|entry| &entry.event) {
        Some(Event::ApprovalFailed(pass)) => Ok(pass),
        _ => bail!("run {} has no such approval", run.id()),
    }
}

/// The end of a check's output.
pub fn read(run: &Run, pass: &Pass, check: usize) -> Result<String> {
    let check = pass.checks.get(check).context("the pass has no such check")?;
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
