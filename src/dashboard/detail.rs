//! One run in full, read when it is asked for: its timeline, its logs and its diffs.
//!
//! The agent can reach this server too, so while a run is live a hidden check shows only
//! whether it passed. Passes are addressed by their place in the journal, since their numbers
//! repeat after a reset.

use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::glance::{self, Glance, Meter};
use super::markdown::{self, Node};
use super::overview::Place;
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::journal::{Event, Record};
use crate::model::pass::{CheckResult, Pass, Score, Spent};
use crate::report::{log, summary};
use crate::store;
use crate::store::guardrails::{self, Sign};
use crate::store::runs::Run;
use crate::syntax::text;

/// The most of a log or a diff that a page is sent.
const MAX_TEXT: usize = 512 << 10;

/// The most tests that a pass names as fixed, and as broken.
const MAX_NAMES: usize = 12;

#[derive(Serialize)]
pub struct Detail<'a> {
    #[serde(flatten)]
    glance: Glance,
    repo: Option<Place<'a>>,
    is_live: bool,
    armed: Timestamp,
    timeline: Vec<Moment>,
    findings: Vec<Flagged>,
    signs: Vec<Sign>,
    summary: Vec<Node>,
}

#[derive(Serialize)]
struct Moment {
    at: Timestamp,
    text: String,
    pass: Option<PassView>,
}

#[derive(Serialize)]
struct PassView {
    index: usize,
    number: u32,
    outcome: Outcome,
    score: Option<Score>,
    /// Since arming.
    spent: Spent,
    fixed: Names,
    broken: Names,
    failing: Names,
    changed: Names,
    has_tree: bool,
    said: Option<String>,
    /// Why green checks were not enough.
    doubt: Option<String>,
    checks: Vec<CheckView>,
}

#[derive(Serialize)]
struct CheckView {
    name: String,
    is_withheld: bool,
}

#[derive(Serialize)]
struct Names {
    first: Vec<String>,
    count: usize,
}

#[derive(Serialize)]
struct Flagged {
    #[serde(flatten)]
    finding: Finding,
    /// `blocking`, `warning`, `approved`, or `undone` for one that the last pass no longer has.
    standing: &'static str,
}

pub fn of<'a>(run: &Run, repo: Option<Place<'a>>) -> Detail<'a> {
    let (record, budget) = (&run.record, glance::budget(run));
    let mut glance = Glance::of(run, &budget);
    let until = if glance.is_at_work() { Timestamp::now() } else { record.updated_at() };
    glance.meters = Meter::all(record, &budget, until);
    glance.goal.clone_from(&record.arming.goal);
    Detail {
        glance,
        repo,
        is_live: record.state.is_live(),
        armed: record.armed_at,
        timeline: timeline(record),
        findings: findings(record),
        signs: guardrails::read(&record.arming.guardrails).unwrap_or_default(),
        summary: markdown::parse(&summary::render(run)),
    }
}

fn is_withheld(record: &Record, check: &CheckResult) -> bool {
    check.hidden && record.state.is_live()
}

fn timeline(record: &Record) -> Vec<Moment> {
    let (mut moments, mut passes) = (Vec::new(), Vec::new());
    for entry in &record.entries {
        let at = entry.at;
        if let Event::Pass(pass) = &entry.event {
            let view = PassView::of(record, &passes, pass);
            moments.push(Moment { at, text: pass.showed(), pass: Some(view) });
            passes.push(&**pass);
        } else if let Some(text) = log::describe(&entry.event) {
            moments.push(Moment { at, text, pass: None });
        }
    }
    moments
}

impl PassView {
    fn of(record: &Record, earlier: &[&Pass], pass: &Pass) -> Self {
        // What was fixed during a spell of build errors shows once the tests run again.
        let before = earlier.iter().rfind(|earlier| earlier.score.is_some()).or(earlier.last());
        let change = pass.since(before.unwrap_or(&pass));
        let checks = pass.checks.iter().map(|check| CheckView {
            name: check.name.clone(),
            is_withheld: is_withheld(record, check),
        });
        let checks: Vec<_> = checks.collect();
        Self {
            index: earlier.len(),
            number: pass.number,
            outcome: pass.outcome,
            // A score counts the tests of hidden checks too.
            score: pass.score.filter(|_| checks.iter().all(|check| !check.is_withheld)),
            spent: pass.spent,
            fixed: Names::of(&change.fixed),
            broken: Names::of(&change.broken),
            failing: Names::of(&[change.revealed, change.still].concat()),
            changed: Names::of(&pass.changed),
            has_tree: pass.tree.is_some(),
            said: pass.said.clone(),
            doubt: glance::doubt_about(pass),
            checks,
        }
    }
}

impl Names {
    fn of(names: &[impl AsRef<str>]) -> Self {
        let first = names.iter().take(MAX_NAMES).map(|name| glance::brief(name.as_ref()));
        Self { first: first.collect(), count: names.len() }
    }
}

/// Every finding that the guard has made, the latest first.
fn findings(record: &Record) -> Vec<Flagged> {
    let mut seen = std::collections::HashSet::new();
    let all = record.passes().rev().enumerate();
    all.flat_map(|(age, pass)| pass.findings.iter().map(move |finding| (age, finding)))
        .filter(|(_, finding)| seen.insert((&finding.path, &finding.message)))
        .map(|(age, finding)| Flagged {
            finding: finding.clone(),
            standing: match finding.blocking {
                _ if record.is_approved(&finding.id) => "approved",
                _ if age > 0 => "undone",
                true => "blocking",
                false => "warning",
            },
        })
        .collect()
}

fn pass_at(run: &Run, index: usize) -> Result<&Pass> {
    run.record.passes().nth(index).with_context(|| format!("run {} has no such pass", run.id()))
}

/// The end of a check's output.
pub fn log(run: &Run, pass: usize, check: usize) -> Result<String> {
    let check = pass_at(run, pass)?.checks.get(check).context("the pass has no such check")?;
    ensure!(!is_withheld(&run.record, check), "a hidden check is shown once its run has ended");
    let path = fs_err::canonicalize(run.folder.join(&check.log))?;
    let own_folder = fs_err::canonicalize(store::runs::folder()?)?.join(run.id());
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

/// What changed from the tree of one pass to that of another.
pub fn diff(run: &Run, from: usize, to: usize) -> Result<String> {
    let missing = "no snapshot of the files could be taken";
    let snapshots = run.record.arming.snapshots.as_ref().context(missing)?;
    let tree = |index| {
        let is_hash = |tree: &&str| tree.bytes().all(|byte| byte.is_ascii_hexdigit());
        pass_at(run, index)?.tree.as_deref().filter(is_hash).context(missing)
    };
    let mut patch = snapshots.patch(tree(from)?, tree(to)?)?;
    if patch.len() > MAX_TEXT {
        patch.truncate(patch.floor_char_boundary(MAX_TEXT));
        patch += "\n[The rest is left out.]";
    }
    Ok(patch)
}
