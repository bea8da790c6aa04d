//! The present code with a probe in each new or changed function and branch, and with mutants that
//! can be switched on as it runs. `trials::hits` reads what the probes record.

mod build;
mod changed;
mod probed_file;
mod source_file;
#[cfg(test)]
pub mod tests;
mod unbuilt;
mod uncalled;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use super::mixes::BROKEN;
use super::words::{extension, listed};
use crate::model::mix::Mix;
use crate::model::protection::Spot;
use crate::syntax::source::JAVASCRIPT_EXTENSIONS;
use probed_file::ProbedFile;

#[derive(Clone, Default)]
pub struct Probes {
    /// By their paths.
    files: BTreeMap<String, Rc<ProbedFile>>,
    /// A probe's id is its index.
    pub spots: Vec<Spot>,
    /// A mutant's id is its index.
    pub mutants: Vec<Mutant>,
    /// New functions that no product code names.
    pub uncalled: Vec<Spot>,
    /// The probed files. The probe `spots.len() + index` fires when that file is loaded. Rust and
    /// Java have no such moment: there it fires in any function, and only in a file without spots.
    pub loads: Vec<String>,
    /// A changed test names a new function, or the new class or file that holds it. Such a test can
    /// fail on the old code without running anything.
    pub is_named: bool,
    /// The ids of the spots in the new functions that a changed test names.
    pub named_spots: BTreeSet<usize>,
    /// All that changed in the product lies in new functions or in the bodies of old
    /// ones, and has probes. So a test that fires none has not seen the change.
    pub covers_all: bool,
    /// For each spot, when it is expected to run.
    expectations: Vec<Expectation>,
    /// The changed files that got no probe.
    unprobed: Vec<String>,
    /// The probed files that tests may have no way to run, such as one for another platform.
    optional: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutant {
    pub path: String,
    pub line: usize,
    /// Such as "statement skipped".
    pub what: String,
    /// The innermost probe around it.
    pub spot: usize,
}

#[derive(Clone, Copy, Debug)]
struct Expectation {
    /// The probe around it.
    parent: Option<usize>,
    /// This platform may leave it out, or it is abstract.
    is_conditional: bool,
}

impl Probes {
    /// The probed files. Their probes record into `folder`, which lies outside the project.
    pub fn mix(&self, folder: &Path, with_mutants: bool) -> Mix {
        let mut mix = Mix::new();
        for (path, file) in &self.files {
            mix.insert(path.clone(), Some(file.instrumented(folder, with_mutants)));
        }
        mix
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// The same without the probes of these files, for when they do not build. No id changes.
    pub fn without(&self, paths: &[String]) -> Self {
        let mut rest = self.clone();
        for path in paths {
            if rest.files.remove(path).is_some() {
                rest.unprobed.push(path.clone());
                rest.covers_all = false;
            }
        }
        rest
    }

    /// The probed files that a browser could run, where no probe can record anything. Each has a
    /// syntax error at its end, which a test that only searches its text does not notice.
    pub fn broken_scripts(&self) -> Mix {
        let mut scripts = Mix::new();
        for (path, file) in &self.files {
            if listed(JAVASCRIPT_EXTENSIONS, extension(path)) {
                let mut script = file.plain.clone();
                script.bytes.extend(format!("\n{BROKEN}").bytes());
                scripts.insert(path.clone(), Some(script));
            }
        }
        scripts
    }

    /// The spots that should have run and did not, without those inside another such spot.
    pub fn unrun(&self, fired: &BTreeSet<usize>) -> Vec<Spot> {
        let running = self.running_files(fired);
        let mut unrun = Vec::new();
        for (id, (spot, expected)) in self.spots.iter().zip(&self.expectations).enumerate() {
            let could_run = self.has_file(&spot.path)
                && (running.contains(spot.path.as_str()) || !self.optional.contains(&spot.path))
                && expected.parent.is_none_or(|parent| fired.contains(&parent))
                && !expected.is_conditional;
            if could_run && !fired.contains(&id) {
                unrun.push(spot.clone());
            }
        }
        unrun
    }

    /// The changed files of which nothing is known to run, and nothing is known not to.
    pub fn unmeasured(&self, fired: &BTreeSet<usize>) -> Vec<String> {
        let (mut measured, unrun) = (self.running_files(fired), self.unrun(fired));
        measured.extend(unrun.iter().map(|spot| spot.path.as_str()));
        let silent = self.loads.iter().filter(|path| !measured.contains(path.as_str()));
        let all: BTreeSet<_> = silent.chain(&self.unprobed).cloned().collect();
        all.into_iter().collect()
    }

    fn running_files(&self, fired: &BTreeSet<usize>) -> BTreeSet<&str> {
        let paths: Vec<_> = self.spots.iter().map(|spot| &spot.path).chain(&self.loads).collect();
        fired.iter().filter_map(|id| Some(paths.get(*id)?.as_str())).collect()
    }
}
