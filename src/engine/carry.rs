//! What a run did to the tests outlives it, however it stops. Otherwise arming again would take a
//! weakened test as its base, and pass on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::contract::Baseline;
use super::inspect::{self, Sight};
use super::{examine, places, trees};
use crate::model::definition::Definition;
use crate::model::finding::Finding;
use crate::model::journal::{Event, Legacy, Record, State};
use crate::model::warning::Warning;
use crate::store::{self, runs::Run};
use crate::sys::files;
use crate::sys::git::{Git, Repository};

/// By file, the fingerprints of its edits and the ids of its findings.
pub type Marks = BTreeMap<String, Vec<String>>;

/// Records how a run that has stopped without passing left the tests, so that the next can tell
/// its changes from a person's later ones.
pub fn note_legacy(run: &mut Run) -> Result<()> {
    let definition = run.frozen()?.definition;
    if run.record.state == State::Passed || !definition.hardened {
        return Ok(());
    }
    // A run that a verdict has ended has just had its files read.
    let is_just_judged = !run.record.state.is_live() && !trees::is_cut_short(run);
    let judged = if is_just_judged {
        run.record.last_pass().and_then(|pass| pass.tree_after())
    } else {
        None
    };
    let (mut marks, mut findings) = survey_up_to(run, &definition, judged)?;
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

/// Lets a run go on with what a person has done to the tests since it stopped.
pub fn excuse_later_edits(run: &mut Run) -> Result<()> {
    let (marks, _) = survey(run, &run.frozen()?.definition)?;
    let findings: Vec<_> = later(&run.record, &marks).cloned().collect();
    if findings.is_empty() { Ok(()) } else { run.append(Event::Excused { findings }) }
}

/// Takes over what the last run here has left open, and takes its place. That is the last run of
/// any tests, or else of these very commands. An edit may also have come from another worktree.
pub fn follow_or_warn(run: &mut Run, definition: &Definition) -> Result<()> {
    if definition.hardened
        && let Err(error) = follow(run, definition)
    {
        run.warn(Warning::NotInherited(error))?;
    }
    Ok(())
}

fn follow(run: &mut Run, definition: &Definition) -> Result<()> {
    let commands: Vec<_> = definition.contract().into_iter().map(|check| check.command).collect();
    let of_tests = examine::can_show(run, definition)?.then_some(&[][..]);
    let keys: Vec<_> = of_tests.into_iter().chain([&commands[..]]).collect();
    let last_in = |run: &Run, root: &Path| {
        let mut runs = keys.iter().filter_map(|key| {
            let id = fs_err::read_to_string(note(run, root, key).ok()?).ok();
            let last = Run::open(&id.filter(|id| id != run.id())?).ok()?;
            Some(last.at(last.record.places().rfind(|place| place.root == root)?))
        });
        runs.find(|last| last.record.state != State::Passed)
    };
    let root = run.record.arming.root.clone();
    if let Some(last) = last_in(run, &root) {
        mention(run, &last)?;
        inherit(run, &last)?;
    }
    for other in in_other_worktrees(&root).unwrap_or_default() {
        // A run elsewhere that cannot be read is no fault of this one.
        let _ = last_in(run, &other).map(|last| inherit(run, &last));
    }
    keys.iter().try_for_each(|key| files::write_scratch(&note(run, &root, key)?, run.id()))
}

fn in_other_worktrees(root: &Path) -> Option<Vec<PathBuf>> {
    let repository = Repository::find(root)?;
    let below = root.strip_prefix(&repository.top).ok()?;
    let list = Git::at(root).args(["worktree", "list", "--porcelain"]).text().ok()?;
    let tops = list.lines().filter_map(|line| line.strip_prefix("worktree "));
    let roots = tops.map(|top| Path::new(top).join(below).components().collect());
    Some(roots.filter(|other| other != root).collect())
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
    // A person who was asked to look at the work, and has committed it, has taken it on.
    let still = uncommitted(&record.arming.root, &marks);
    let is_adopted = |path: &String| {
        record.state == State::NeedsReview
            && legacy.is_some_and(|it| it.uncommitted.contains(path))
            && !still.contains(path)
    };
    marks.retain(|path, marks| {
        let has_come = !is_adopted(path) && places::is_same(run, last, path);
        has_come && marks.iter().any(|mark| is_left(record, path, mark))
    });
    // Tests that the code keeps from running can be missed only against the older counts.
    let is_kept = record.open_findings().any(|it| it.path.is_empty() && it.review.is_none());
    let is_alike = record.arming.root == run.record.arming.root
        && last.frozen()?.definition.contract() == run.frozen()?.definition.contract();
    if is_kept && is_alike {
        Baseline::of(last)?.write(run)?;
    }
    if marks.is_empty() {
        return Ok(());
    }
    let paths: Vec<_> = marks.keys().cloned().collect();
    inspect::inherit(last, run, &paths)?;
    let findings = later(record, &marks).chain(record.accepted()).cloned().collect();
    let excused = Event::Excused { findings };
    let declared = record.declarations().cloned().map(Event::Declared);
    run.update(|_| declared.chain([excused]).collect())?;
    run.warn(Warning::Inherited { run: last.id(), paths: &paths })
}

/// Whether the run itself left this mark.
fn is_left(record: &Record, path: &str, mark: &String) -> bool {
    match record.legacy().filter(|legacy| !legacy.marks.is_empty()) {
        Some(legacy) => legacy.marks.get(path).is_some_and(|left| left.contains(mark)),
        // It is live still or has crashed, or else the first release has ended it.
        None if record.state.is_live() => record.legacy().is_none(),
        None => record.open_findings().any(|finding| finding.path == path),
    }
}

/// The marks that were made after the run stopped.
fn later<'a>(record: &'a Record, marks: &'a Marks) -> impl Iterator<Item = &'a String> {
    marks.iter().flat_map(|(path, marks)| marks.iter().filter(|it| !is_left(record, path, it)))
}

/// What the run has done that could weaken the check, and what reading has against that.
pub fn survey(run: &Run, definition: &Definition) -> Result<(Marks, Vec<Finding>)> {
    survey_up_to(run, definition, None)
}

/// The same up to a snapshot, or else up to the files as they are now.
fn survey_up_to(
    run: &Run,
    definition: &Definition,
    tree: Option<&str>,
) -> Result<(Marks, Vec<Finding>)> {
    let (mut marks, baseline) = (Marks::new(), Baseline::of(run)?.readings);
    let Some(sight) = Sight::of(run, definition, &baseline, &[])? else {
        return Ok(<_>::default());
    };
    let diff = match tree {
        Some(tree) => sight.diff(Some(tree))?,
        None => sight.diff_now()?,
    };
    let mut findings = diff.audit();
    findings.retain(|finding| finding.is_blocking() && !run.record.is_approved(&finding.id));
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

/// The file that names the last run of these commands in a folder; with none, of any tests.
fn note(run: &Run, root: &Path, commands: &[String]) -> Result<PathBuf> {
    let arming = &run.record.arming;
    let mut key = serde_json::to_string(&(root.to_string_lossy(), commands))?;
    // A plan reports what each task did to the tests, and the next task goes on from there.
    key.extend(arming.is_of_a_task().then_some(arming.session.as_str()));
    Ok(store::home()?.join("weakened").join(&files::sha256(key)[..16]))
}
