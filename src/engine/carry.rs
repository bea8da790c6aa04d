//! What a run did to the tests outlives it, however it stops. Otherwise arming again would take a
//! weakened test as its base, and pass on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::contract::Baseline;
use super::inspect::{self, Sight};
use super::{places, trees, verdict};
use crate::model::definition::Definition;
use crate::model::finding::Finding;
use crate::model::journal::{Event, Legacy, State};
use crate::report::warning::Warning;
use crate::store::{self, runs::Run};
use crate::sys::files;
use crate::sys::git::Git;

/// By file, the fingerprints of its edits and the ids of its findings.
pub type Marks = BTreeMap<String, Vec<String>>;

/// Records how a run that has stopped without passing left the tests, so that the next can tell
/// its changes from a person's later ones.
pub fn leave(run: &mut Run) -> Result<()> {
    let definition = run.frozen()?.definition;
    if run.record.state == State::Passed || !definition.hardened {
        return Ok(());
    }
    let (mut marks, mut findings) = survey(run, &definition)?;
    for there in places::left(run) {
        let left = places::marks_left(&there, &definition)?;
        left.into_iter().for_each(|(path, left)| marks.entry(path).or_default().extend(left));
    }
    // Trials have said more than reading can.
    let is_tried = run.record.last_pass().is_some_and(|pass| pass.trials.is_some())
        && matches!(run.record.state, State::Tampered | State::NeedsReview);
    findings.retain(|new| run.record.last_findings().all(|known| known.id != new.id));
    findings.retain(|_| !is_tried);
    if marks.is_empty() && !run.record.state.is_live() {
        return Ok(());
    }
    let uncommitted = uncommitted(&run.record.arming.root, &marks);
    run.append(Event::Left(Legacy { findings, marks, uncommitted }))
}

/// Takes over what the last run here has left open, and takes its place. That is the last run of
/// any tests, or else of these very commands.
pub fn follow(run: &mut Run, definition: &Definition) -> Result<()> {
    let commands: Vec<_> = definition.contract().into_iter().map(|check| check.command).collect();
    let mut notes = vec![note(run, &commands)?];
    if verdict::can_show(run, definition)? {
        notes.insert(0, note(run, &[])?);
    }
    let here = |note: &PathBuf| {
        let id = fs_err::read_to_string(note).ok().filter(|id| id != run.id())?;
        let last = Run::open(&id).ok()?;
        Some(last.at(last.record.places().rfind(|place| place.root == run.record.arming.root)?))
    };
    if let Some(last) = notes.iter().filter_map(here).find(|it| it.record.state != State::Passed) {
        mention(run, &last)?;
        inherit(run, &last)?;
    }
    notes.iter().try_for_each(|note| files::write_scratch(note, run.id()))
}

fn mention(run: &mut Run, last: &Run) -> Result<()> {
    let now = last.record.arming.snapshots.as_ref().and_then(|snapshots| snapshots.take().ok());
    let changed = now.and_then(|tree| trees::since_base(last, &tree).ok()).unwrap_or_default();
    let own = (!changed.is_empty()).then_some((last.id(), &changed[..]));
    let Some((id, changed)) = own.or(last.record.follows()) else { return Ok(()) };
    run.append(Event::Follows {
        run: id.into(),
        changed: changed.iter().take(50).cloned().collect(),
    })
}

fn inherit(run: &mut Run, last: &Run) -> Result<()> {
    let (record, (mut marks, _)) = (&last.record, survey(last, &last.frozen()?.definition)?);
    let legacy = record.legacy();
    let is_left = |path: &String, mark: &String| match legacy.filter(|it| !it.marks.is_empty()) {
        Some(legacy) => legacy.marks.get(path).is_some_and(|left| left.contains(mark)),
        // It is live still or has crashed, or else the first release has ended it.
        None if record.state.is_live() => legacy.is_none(),
        None => record.open_findings().any(|finding| finding.path == *path),
    };
    // A person who was asked to look at the work, and has committed it, has taken it on.
    let still = uncommitted(&record.arming.root, &marks);
    let is_adopted = |path: &String| {
        record.state == State::NeedsReview
            && legacy.is_some_and(|it| it.uncommitted.contains(path))
            && !still.contains(path)
    };
    marks.retain(|path, marks| !is_adopted(path) && marks.iter().any(|it| is_left(path, it)));
    // Tests that the code keeps from running can be missed only against the older counts.
    let is_kept = record.open_findings().any(|it| it.path.is_empty() && it.review.is_none());
    if is_kept && last.frozen()?.definition.contract() == run.frozen()?.definition.contract() {
        Baseline::of(last)?.write(run)?;
    }
    if marks.is_empty() {
        return Ok(());
    }
    let paths: Vec<_> = marks.keys().cloned().collect();
    inspect::inherit(last, run, &paths)?;
    let since = marks.iter().flat_map(|(path, marks)| marks.iter().filter(|it| !is_left(path, it)));
    let excused = Event::Excused { findings: since.chain(record.accepted()).cloned().collect() };
    let declared = record.declarations().cloned().map(Event::Declared);
    run.update(|_| declared.chain([excused]).collect())?;
    run.warn(Warning::Inherited { run: last.id(), paths: &paths })
}

/// What the run has done that could weaken the check, and what reading has against that.
pub fn survey(run: &Run, definition: &Definition) -> Result<(Marks, Vec<Finding>)> {
    let (mut marks, baseline) = (Marks::new(), Baseline::of(run)?.readings);
    let Some(sight) = Sight::of(run, definition, &baseline, &[])? else {
        return Ok(<_>::default());
    };
    let diff = sight.diff()?;
    let mut findings = diff.audit();
    findings.retain(|finding| finding.blocking && !run.record.is_approved(&finding.id));
    let edits = diff.edits().iter().filter(|edit| !edit.is_new_test());
    let edits = edits.map(|edit| (&edit.path, edit.fingerprint()));
    for (path, mark) in edits.chain(findings.iter().map(|it| (&it.path, it.id.clone()))) {
        if !run.record.is_approved(&mark) {
            marks.entry(path.clone()).or_default().push(mark);
        }
    }
    Ok((marks, findings))
}

fn uncommitted(root: &Path, marks: &Marks) -> Vec<String> {
    if marks.is_empty() {
        return Vec::new();
    }
    let ask = |line: &str| Git::at(root).args(line.split(' ')).fields().unwrap_or_default();
    let lists = ["diff -z --name-only --relative HEAD", "ls-files -z --others --exclude-standard"];
    lists.into_iter().flat_map(ask).filter(|path| marks.contains_key(path)).collect()
}

/// The file that names the last run of these commands in this folder; with none, of any tests.
fn note(run: &Run, commands: &[String]) -> Result<PathBuf> {
    let arming = &run.record.arming;
    let mut key = serde_json::to_string(&(arming.root.to_string_lossy(), commands))?;
    // A plan reports what each task did to the tests, and the next task goes on from there.
    key.extend(arming.is_of_a_task().then_some(arming.session.as_str()));
    Ok(store::home()?.join("weakened").join(&files::sha256(key)[..16]))
}
