//! Projects with more than one suite: in several languages, or in subfolders.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::model::definition::{Detect, SETTINGS_FILE};
use crate::runners::project::{Detected, Detector, Ecosystem, Nested, Project, ProjectFile};
use crate::runners::{DETECTORS, LAST_RESORTS};
use crate::syntax::text::{listed, shell_word};

/// Folders that hold other people's code, samples, or the tests of the project above them.
const NO_PROJECTS: &str = "node_modules vendor third_party third-party external extern deps target \
    build _build dist venv examples example samples demo demos templates template docs tests test \
    __tests__ spec testdata fixtures __fixtures__ fuzz benches benchmarks";

/// Enough for `packages/group/name`.
const DEEPEST: usize = 3;

/// A command, and what it stands for in a contract.
#[derive(Debug)]
pub struct Suite {
    /// Its folder, or at the root its ecosystem.
    pub name: String,
    /// To be run at the root.
    pub command: String,
    /// The file that gave it away, such as `web/package.json`.
    pub from: String,
    pub kind: Detect,
    /// A setting names it.
    pub is_given: bool,
    /// Nothing in the project says that it uses this command.
    pub is_guess: bool,
}

impl Suite {
    pub fn given(kind: Detect, command: &str) -> Self {
        let name = kind.to_string();
        let command = command.to_owned();
        let from = SETTINGS_FILE.to_owned();
        Self { name, command, from, kind, is_given: true, is_guess: false }
    }
}

/// A command in one folder, which may run what lies below that folder too.
struct PossibleSuite {
    folder: PathBuf,
    detector: &'static Detector,
    detected: Detected,
    /// No other command runs it.
    is_needed: bool,
    is_guess: bool,
}

/// Every command that it takes to cover the project, those of the root first.
pub fn suites(kind: Detect, root: &Path) -> Vec<Suite> {
    let mut all: Vec<PossibleSuite> = Vec::new();
    for folder in folders(root) {
        let project = Project { root: &folder, top: root };
        let mut here = commands(kind, &project);
        let is_run_from_above = |found: &PossibleSuite| {
            all.iter().any(|above| above.covers(&project, found.detector.ecosystem))
        };
        // A Makefile or a justfile says how the project wants its folder tested, so the other
        // commands found there are dropped.
        let has_runner =
            here.first().is_some_and(|first| first.detector.ecosystem == Ecosystem::Tasks);
        let is_member = here.iter().any(is_run_from_above);
        for found in &mut here {
            found.is_needed = if has_runner {
                found.detector.ecosystem == Ecosystem::Tasks && !is_member
            } else {
                !is_run_from_above(found)
            };
        }
        all.extend(here);
    }
    all.retain(|found| found.is_needed);
    // A package with no tests could never pass, so it is dropped. If no package has tests, the
    // first is kept, since writing some may be the work.
    if kind == Detect::Test && all.len() > 1 {
        let (tested, untested): (Vec<_>, Vec<_>) =
            all.into_iter().partition(PossibleSuite::has_tests);
        all = if tested.is_empty() { untested.into_iter().take(1).collect() } else { tested };
    }
    let shares_folder =
        |found: &PossibleSuite| all.iter().filter(|other| other.folder == found.folder).count() > 1;
    all.iter().map(|found| found.suite(kind, root, shares_folder(found))).collect()
}

/// The root and the folders that may hold a project of the user's, parents first.
pub fn folders(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(root);
    walk.max_depth(Some(DEEPEST)).sort_by_file_name(Ord::cmp).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && entry.file_name().to_str().is_some_and(|name| !listed(NO_PROJECTS, name))
            && !entry.path().join(".git").is_file()
            && !entry.path().join("pyvenv.cfg").exists()
    });
    walk.build().flatten().map(ignore::DirEntry::into_path)
}

/// The best command of each ecosystem in one folder.
fn commands(kind: Detect, project: &Project) -> Vec<PossibleSuite> {
    let find = |&detector: &&'static Detector| {
        let detected = (detector.find)(project, kind)?;
        Some(PossibleSuite {
            folder: project.root.to_owned(),
            detector,
            detected,
            is_needed: true,
            is_guess: false,
        })
    };
    let mut all: Vec<PossibleSuite> = Vec::new();
    for found in DETECTORS.iter().filter_map(find) {
        if all.iter().all(|better| better.detector.ecosystem != found.detector.ecosystem) {
            all.push(found);
        }
    }
    if all.is_empty() {
        let guess = LAST_RESORTS.iter().find_map(find);
        all.extend(guess.map(|guess| PossibleSuite { is_guess: true, ..guess }));
    }
    all
}

impl PossibleSuite {
    /// Whether this command also runs what `inner` has in that ecosystem.
    fn covers(&self, inner: &Project, ecosystem: Ecosystem) -> bool {
        let Ok(path) = inner.root.strip_prefix(&self.folder) else { return false };
        if ![ecosystem, Ecosystem::Tasks].contains(&self.detector.ecosystem) {
            return false;
        }
        let outer = &Project { root: &self.folder, top: inner.top };
        (self.detector.covers)(&Nested { outer, outer_manifest: &self.detected.from, inner, path })
    }

    /// Whether the project declared the command, or has a source file that looks like a test.
    fn has_tests(&self) -> bool {
        let Some(is_test) = self.detected.is_test else { return true };
        WalkBuilder::new(&self.folder).build().flatten().any(|entry| {
            let path = entry.path();
            let name = path.strip_prefix(&self.folder).unwrap_or(path);
            is_test(&ProjectFile { path, name: name.to_string_lossy().to_lowercase() })
        })
    }

    fn suite(&self, kind: Detect, root: &Path, shares_folder: bool) -> Suite {
        let Detected { command, from, .. } = &self.detected;
        let parts = self.folder.strip_prefix(root).into_iter().flatten();
        let folder = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let at_root = Suite {
            name: self.detector.ecosystem.to_string(),
            command: command.clone(),
            from: from.clone(),
            kind,
            is_given: false,
            is_guess: self.is_guess,
        };
        if folder.is_empty() {
            return at_root;
        }
        let guard = if folder.starts_with('-') { "./" } else { "" };
        Suite {
            name: format!(
                "{folder}/{}",
                if shares_folder { self.detector.ecosystem.as_str() } else { "" }
            ),
            command: format!("cd {} && {command}", shell_word(&format!("{guard}{folder}"))),
            from: format!("{folder}/{from}"),
            ..at_root
        }
    }
}
