//! The folder through which the probes of a copy report, and its mutants are switched on.
//! `syntax::source::probing` describes the other side.

#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

const HITS_FILE: &str = "hits";
const MUTANTS_FILE: &str = "mutants";

/// The probes of Go read this variable, so that `go test` takes no result from its cache.
const RUN_VARIABLE: &str = "LOOPHOOK_RUN";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    pub probe: usize,
    /// As the steering reports it. `None` if any test may have been running, or none. In Rust it
    /// is the name of the thread, which need not be a test's.
    pub test: Option<String>,
}

/// Makes the folder ready for a run, and forgets what earlier runs have recorded.
pub fn clear(folder: &Path) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    Ok(fs_err::write(folder.join(HITS_FILE), "")?)
}

/// Each hit since the last [`clear`], once.
pub fn read(folder: &Path) -> Result<Vec<Hit>> {
    let lines = fs_err::read(folder.join(HITS_FILE))?;
    let mut hits = BTreeSet::new();
    for line in String::from_utf8_lossy(&lines).lines() {
        if let Some((probe, test)) = line.split_once('\t')
            && let Ok(probe) = probe.parse()
        {
            let test = if test.is_empty() { None } else { Some(test.to_owned()) };
            hits.insert(Hit { probe, test });
        }
    }
    Ok(hits.into_iter().collect())
}

/// Switches these mutants on, and all others off. Gives the variables that the next run needs.
pub fn switch(folder: &Path, mutants: &[usize]) -> Result<Vec<(String, OsString)>> {
    fs_err::create_dir_all(folder)?;
    // The probes of C look for an id with a space on each side.
    let ids: String = mutants.iter().map(|id| format!(" {id} ")).collect();
    fs_err::write(folder.join(MUTANTS_FILE), ids)?;
    Ok(vec![(RUN_VARIABLE.into(), getrandom::u64()?.to_string().into())])
}
