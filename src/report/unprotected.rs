//! The changed code that no test protects, with its lines.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::model::protection::{Protection, Spot};
use crate::model::snapshots::Snapshots;
use crate::syntax::text::{clip, count, some_of};
use crate::tree::snapshot::Root;

const MAX_SURVIVORS_IN_FILE: usize = 7;
/// How much of one function or branch is quoted.
const MAX_LINES: usize = 40;
const MAX_LINE_LENGTH: usize = 300;

#[derive(Default, Serialize)]
pub struct Unprotected<'a> {
    /// All of it in a line. `None` if nothing was measured.
    pub sentence: Option<String>,
    pub places: Vec<UnprotectedCode>,
    /// The survivors that `places` leaves out, since their files have too many.
    pub more_survivors: usize,
    /// How many mutants were tried. `None` if there were none to try.
    pub tried: Option<String>,
    pub unmeasured: &'a [String],
    pub unrun_tests: &'a [String],
}

#[derive(Serialize)]
pub struct UnprotectedCode {
    pub kind: Weakness,
    /// From the top of the repository, as in a diff.
    pub path: String,
    pub line: usize,
    pub last_line: usize,
    /// What is known of these lines, as a clause.
    pub what: String,
    /// Empty if the snapshot cannot be read.
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Weakness {
    Unrun,
    Survivor,
    Uncalled,
}

impl<'a> Unprotected<'a> {
    /// `files` are the snapshots, the loop's root and the tree from which to quote the lines.
    pub fn of(protection: &'a Protection, files: Option<(&Snapshots, &Path, &str)>) -> Self {
        let mut places: Vec<_> = protection.unrun.iter().map(UnprotectedCode::unrun).collect();
        let (mut in_file, mut more_survivors) = (BTreeMap::new(), 0);
        for survivor in &protection.survivors {
            let seen = in_file.entry(&survivor.path).or_insert(0);
            *seen += 1;
            if *seen > MAX_SURVIVORS_IN_FILE {
                more_survivors += 1;
                continue;
            }
            let what = format!("it runs, but no test notices a change to it ({})", survivor.mutant);
            places.push(UnprotectedCode::new(
                Weakness::Survivor,
                &survivor.path,
                survivor.line,
                what,
            ));
        }
        for Spot { path, line, name, .. } in &protection.uncalled {
            let what = format!(
                "no code in the product calls the new {name}(), which is fine only if it is for others to call"
            );
            places.push(UnprotectedCode::new(Weakness::Uncalled, path, *line, what));
        }
        if let Some((snapshots, root, tree)) = files {
            quote(&mut places, snapshots, root, tree);
        }
        Self {
            sentence: sentence(protection),
            places,
            more_survivors,
            tried: tried(protection),
            unmeasured: &protection.unmeasured,
            unrun_tests: &protection.unrun_tests,
        }
    }
}

impl UnprotectedCode {
    fn new(kind: Weakness, path: &str, line: usize, what: String) -> Self {
        Self { kind, path: path.to_owned(), line, last_line: line, what, lines: Vec::new() }
    }

    /// Takes its lines from the content of its file.
    pub fn quote(&mut self, content: &[u8]) {
        let source = String::from_utf8_lossy(content);
        let wanted = source.lines().take(self.last_line).skip(self.line.saturating_sub(1));
        self.lines =
            wanted.take(MAX_LINES).map(|line| clip(line, MAX_LINE_LENGTH).into()).collect();
    }

    fn unrun(spot: &Spot) -> Self {
        let what = match (spot.is_branch, spot.name.as_str()) {
            (true, "") => "no test runs this branch".to_owned(),
            (true, name) => format!("no test runs this branch of {name}"),
            (false, name) => format!("no test runs the function {name}"),
        };
        let first_line = Self::new(Weakness::Unrun, &spot.path, spot.line, what);
        Self { last_line: spot.last_line.max(spot.line), ..first_line }
    }
}

fn quote(places: &mut [UnprotectedCode], snapshots: &Snapshots, root: &Path, tree: &str) {
    let root = Root::new(snapshots, root);
    for place in places.iter_mut() {
        place.path = root.in_snapshot(&place.path);
    }
    let mut paths: Vec<_> = places.iter().map(|place| place.path.clone()).collect();
    paths.sort();
    paths.dedup();
    // The places are worth naming even if their snapshot has been deleted.
    for (path, content) in snapshots.read(tree, &paths).unwrap_or_default() {
        for place in places.iter_mut().filter(|place| place.path == path) {
            place.quote(content.as_deref().unwrap_or_default());
        }
    }
}

fn tried(protection: &Protection) -> Option<String> {
    let (tried, possible) = (protection.mutants_tried, protection.mutants_possible);
    (tried > 0).then(|| format!("{tried} of {} tried", possible.max(tried)))
}

/// The gravest facts come first. Good work often has an error branch that no test runs, or a line
/// that survives, so those are only counted.
fn sentence(protection: &Protection) -> Option<String> {
    let (branches, functions): (Vec<_>, Vec<_>) =
        protection.unrun.iter().partition(|spot| spot.is_branch);
    let mut parts = Vec::new();
    if !functions.is_empty() {
        parts.push(format!("no test runs {}", names(functions)));
    } else if protection.has_functions {
        parts.push("tests run every changed function that was measured".to_owned());
    }
    if !branches.is_empty() {
        let noun = if branches.len() == 1 { "branch" } else { "branches" };
        parts.push(format!("{} {noun} not run", branches.len()));
    }
    if !protection.unrun_tests.is_empty() {
        parts.push(format!("the check never runs {}", some_of(&protection.unrun_tests, 3)));
    }
    if !protection.uncalled.is_empty() {
        parts.push(format!("no code in the product calls {}", names(&protection.uncalled)));
    }
    if let Some(tried) = tried(protection) {
        parts.push(match protection.survivors.len() {
            0 => format!("no mutant went unnoticed ({tried})"),
            survivors => format!("{} unnoticed ({tried})", count(survivors, "mutant")),
        });
    }
    if !protection.unmeasured.is_empty() {
        parts.push(format!("not measured: {}", some_of(&protection.unmeasured, 5)));
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}

fn names<'a>(functions: impl IntoIterator<Item = &'a Spot>) -> String {
    let names: Vec<_> = functions.into_iter().map(|spot| format!("{}()", spot.name)).collect();
    some_of(&names, 5)
}
