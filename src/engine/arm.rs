//! Starting a run: freeze the loop, claim the session, take the baseline.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::refusal::Refusal;
use super::{
    examine, exports, inherit, items, lifecycle, observe, others, prune, select, skill, usage,
};
use crate::check::{self, detect};
use crate::model::advice;
use crate::model::definition::{Definition, Detect};
use crate::model::evidence::Outcome;
use crate::model::journal::{self, Arming, Driver, Event, Source};
use crate::model::judge::CutShort;
use crate::model::obligation::{Fulfilment, Obligation, Owed};
use crate::model::pass::{CheckResult, Pass};
use crate::model::skill::Loop;
use crate::model::values::Span;
use crate::model::verdict::case;
use crate::model::warning::Warning;
use crate::store::contact::Contact;
use crate::store::runs::{self, Run};
use crate::store::settings::Settings;
use crate::store::{self, guardrails, proofs, sessions};
use crate::syntax::text;
use crate::sys::files::{self, Lock};
use crate::sys::git::Repository;
use crate::tree::Workspace;
use crate::tree::snapshot::Snapshots;

pub struct ArmRequest {
    pub looped: Loop,
    /// The skill that the loop was read from.
    pub source: Option<PathBuf>,
    pub root: PathBuf,
    pub session: String,
    pub driver: Driver,
    /// What the person asks for; empty if the goal says it all.
    pub request: String,
    /// What is known of the host so far.
    pub contact: Contact,
}

pub struct Armed {
    pub run: Run,
    /// As it was frozen, with any command that was detected.
    pub looped: Loop,
    /// The file in which that command was found.
    pub found_in: Option<String>,
}

pub fn arm(mut request: ArmRequest) -> Result<Armed> {
    ensure!(!request.session.trim().is_empty(), Refusal::NoSession);
    refuse_if_busy(&request.session)?;
    let found_in = find_command(&mut request.looped, &request.root)?;
    items::bind(&request.root, &mut request.looped.definition)?;
    let ArmRequest { looped, root, session, .. } = &request;
    // A hook knows better than we do whether a person asked, and says so itself.
    if !request.contact.seen && select::ambient_session().is_none() {
        items::vouch(root, &looped.definition)?;
    }
    refuse_missing_programs(&looped.definition, root, exports::path_of(session, root))?;
    let run = claim_session(&request, None, |run| take_baseline(run, &looped.definition))?;
    Ok(Armed { run, looped: request.looped, found_in })
}

/// Where a turn's run starts from: its checkout's snapshots, and the tree at its prompt.
pub(super) struct TurnStart<'a> {
    pub snapshots: &'a Snapshots,
    pub base: &'a str,
}

/// Creates the run and gives it the session. If it gets no baseline, it is ended again.
pub(super) fn claim_session(
    request: &ArmRequest,
    turn: Option<TurnStart>,
    take_baseline: impl FnOnce(&mut Run) -> Result<()>,
) -> Result<Run> {
    let session = &request.session;
    prune::daily();
    let (id, folder) = runs::reserve()?;
    // Whoever finds the sentinel waits here for the baseline.
    let _checking = Lock::acquire(&folder.join("check.lock"))?;
    let claimed = create(request, turn, id, folder.clone()).and_then(|run| {
        while !sessions::claim(session, run.id())? {
            refuse_if_busy(session)?;
        }
        Ok(run)
    });
    let mut run = claimed.inspect_err(|_| drop(runs::remove(&folder)))?;

    if let Err(error) = take_baseline(&mut run) {
        lifecycle::cut_short(&mut run, CutShort::ArmingFailed(&error))?;
        sessions::person_spoke(session)?;
        return Err(error);
    }
    Ok(run)
}

/// Why the loop could not be armed in this folder, as far as can be told without running it.
pub fn obstacle(mut looped: Loop, root: &Path) -> Option<String> {
    match (find_command(&mut looped, root), &looped.definition.detect[..]) {
        // Without a command the agent asks the user for one, and a missing linter is no obstacle.
        (Err(_), _) | (_, [Detect::Lint]) => None,
        _ => refuse_missing_programs(&looped.definition, root, None)
            .err()
            .map(|error| error.to_string()),
    }
}

/// `path` is the session's own `PATH`, if it has one.
pub(super) fn refuse_missing_programs(
    definition: &Definition,
    root: &Path,
    path: Option<OsString>,
) -> Result<()> {
    let mut contract = definition.contract();
    contract.retain(|check| !check.is_static);
    let mut missing =
        contract.iter().filter_map(|check| check::missing_program(&check.command, root));
    match missing.find(|program| which::which_in(program, path.as_ref(), root).is_err()) {
        Some(program) => bail!(Refusal::NotInstalled(program)),
        None => Ok(()),
    }
}

pub fn refuse_if_busy(session: &str) -> Result<()> {
    let Some(mut run) = lifecycle::live_run(session)? else { return Ok(()) };
    if lifecycle::end_if_upgraded(&mut run)? {
        return Ok(());
    }
    bail!(Refusal::Busy { name: run.record.arming.name, id: run.record.arming.id })
}

/// Fills in the project's own command where the loop asks for it, and says where it was found.
pub fn find_command(looped: &mut Loop, root: &Path) -> Result<Option<String>> {
    let kinds = &looped.definition.detect;
    let (Some(&kind), []) = (kinds.iter().min(), &looped.definition.contract()[..]) else {
        return Ok(None);
    };
    let suites = detect::gate(kinds, &Settings::committed_in(root)?.gate(), root);
    let none = || Refusal::NoCommand {
        kind,
        root: root.to_owned(),
        suites: suites
            .iter()
            .filter(|suite| suite.kind == kind)
            .map(|suite| suite.command.clone())
            .collect(),
        name: looped.name.clone(),
    };
    looped.definition = detect::contract(&looped.definition, &suites).ok_or_else(none)?;
    let mut files: Vec<_> = suites.iter().map(|suite| &suite.from).collect();
    files.dedup();
    Ok(Some(text::some_of(&files, 4)))
}

/// A command that we chose for the tests may run none.
fn doubt_of_detection<'a>(definition: &'a Definition, baseline: &Pass) -> Option<Warning<'a>> {
    let first = definition.checks.first().map(|check| &check.command);
    let command = definition.check_command.as_ref().or(first)?;
    let only_lints = |check: &CheckResult| {
        check.is_static || (!check.reading.tools.is_empty() && !check.reading.runs_tests)
    };
    let is_lint = definition.detect.contains(&Detect::Test)
        && baseline.outcome == Outcome::Pass
        && baseline.checks.iter().all(only_lints);
    is_lint.then_some(Warning::OnlyLints(command))
}

fn create(
    request: &ArmRequest,
    turn: Option<TurnStart>,
    id: String,
    folder: PathBuf,
) -> Result<Run> {
    let ArmRequest { looped, root, .. } = request;
    let repository = Repository::find(root);
    let own = folder.join("snapshots");
    let snapshots = match &turn {
        Some(TurnStart { snapshots, base }) => Ok(snapshots.branch_off(own, base)?),
        None => Snapshots::create(root, repository.as_ref(), own, &store::home()?),
    };
    // We write the list at every pass, and that is no work of the agent's.
    let snapshots = snapshots.and_then(|snapshots| match items::path(root, &looped.definition) {
        Some(list) => snapshots.leave_out(&list).map(|()| snapshots),
        None => Ok(snapshots),
    });
    let source = |path: &PathBuf| {
        anyhow::Ok(Source { path: path.clone(), sha256: files::sha256(fs_err::read(path)?) })
    };
    let arming = Arming {
        version: journal::VERSION,
        id,
        name: looped.name.clone(),
        goal: looped.definition.goal.clone(),
        session: request.session.clone(),
        driver: request.driver,
        root: root.clone(),
        project: select::project_of(root, repository.as_ref()),
        max_iterations: looped.definition.max_iterations,
        check_time: Span(looped.definition.check_time()),
        sha256: String::new(),
        source: request.source.as_ref().map(source).transpose()?,
        request: text::clip(&request.request, 20_000).into_owned(),
        guardrails: guardrails::locate(root, repository.as_ref())?,
        snapshots: snapshots.as_ref().ok().cloned(),
        is_turn: turn.is_some(),
    };
    let mut run = Run::create(folder, looped, arming)?;
    Contact::update(&run, |contact| contact.clone_from(&request.contact))?;
    usage::start(&run)?;
    if repository.is_some() && !run.record.arming.is_of_a_task() {
        others::note_commits(&run)?;
    }
    if let Err(error) = snapshots {
        run.warn(Warning::NoSnapshots(error))?;
    }
    Ok(run)
}

fn take_baseline(run: &mut Run, definition: &Definition) -> Result<()> {
    let baseline = observe::baseline(run, definition)?.context("the baseline was interrupted")?;
    run.refresh()?;
    if let Err(error) = others::begin(run, baseline.tree_after()) {
        run.warn(Warning::NotAttributed(error))?;
    }
    inherit::take_over(run, definition, baseline.tree_after())?;
    let arming = &run.record.arming;
    if baseline.outcome == Outcome::Fail {
        proofs::record(&arming.root, definition, &format!("at the baseline of run {}", run.id()))?;
    }
    let has_request = arming.request().is_some();
    let can_show = examine::can_show(run, definition)?;
    let owes_test = case::owes_test(definition, has_request, &baseline, can_show);

    let mut doubts = Vec::new();
    // A task's command often names the test file that the task is to write.
    if !(arming.is_of_a_task() && baseline.outcome == Outcome::Unproven) {
        doubts.extend(doubt_of_baseline(definition, &baseline, has_request || owes_test));
    }
    doubts.extend(doubt_of_detection(definition, &baseline));
    doubts.extend(
        baseline.checks.iter().filter(|check| check.reading.is_left_out).map(Warning::LeftOut),
    );
    doubts.extend(skill::borrowed_route(arming));
    if (owes_test || can_show)
        && let Err(error) = Workspace::fits(&arming.root)
    {
        doubts.push(Warning::TooLarge(error));
    }
    let mut warnings = advice::warnings(definition);
    warnings.extend(doubts.iter().map(ToString::to_string));

    let mut events = vec![Event::Pass(Box::new(baseline))];
    events.extend(warnings.into_iter().map(|text| Event::Warning { text }));
    if owes_test {
        events.push(Event::Obligation(Obligation { owed: Owed::Test, state: Fulfilment::Due }));
    }
    run.update(|_| events)?;
    items::log(run, definition)
}

/// Why the checks may not measure the goal. `owes_change` says that green alone will not pass.
fn doubt_of_baseline<'a>(
    definition: &Definition,
    baseline: &'a Pass,
    owes_change: bool,
) -> Option<Warning<'a>> {
    let has_other_work = owes_change || definition.tasks.is_some() || definition.aim().is_some();
    match baseline.outcome {
        _ if baseline.checks.is_empty() => None,
        Outcome::Unproven | Outcome::Broken => Some(Warning::NoEvidence(baseline)),
        Outcome::Pass if baseline.checks.iter().any(is_blind_ratchet) => {
            Some(Warning::BlindRatchet)
        }
        Outcome::Pass if !has_other_work && baseline.failing().is_empty() => {
            Some(Warning::GreenBaseline)
        }
        Outcome::Pass | Outcome::Fail => None,
    }
}

fn is_blind_ratchet(check: &CheckResult) -> bool {
    !check.is_static
        && check.exit != Some(0)
        && check.reading.tools.is_empty()
        && check.numbers.is_empty()
}
