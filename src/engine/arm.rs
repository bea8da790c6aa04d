//! Starting a run: freeze the loop, claim the session, take the baseline.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{exports, items, lifecycle, observe, places, prune, select, usage, verdict};
use crate::check::{self, detect};
use crate::model::advice;
use crate::model::definition::{Definition, Detect, NewTests};
use crate::model::evidence::Outcome;
use crate::model::journal::{self, Arming, Driver, Event, Source, State};
use crate::model::pass::{CheckResult, Pass};
use crate::model::skill::Loop;
use crate::model::values::Span;
use crate::report::refusal::Refusal;
use crate::report::warning::Warning;
use crate::store::contact::Contact;
use crate::store::runs::{self, Run};
use crate::store::{self, guardrails, proofs, sessions};
use crate::syntax::text;
use crate::sys::files::{self, Lock, TextFile};
use crate::sys::git::Repository;
use crate::tree::Workspace;
use crate::tree::snapshot::Snapshots;

pub struct Request {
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

pub fn arm(mut request: Request) -> Result<Armed> {
    ensure!(
        !request.session.trim().is_empty(),
        "a run needs an owner, and the session id is empty"
    );
    refuse_if_busy(&request.session)?;
    let found_in = find_command(&mut request.looped, &request.root)?;
    items::bind(&request.root, &mut request.looped.definition)?;
    let Request { looped, root, session, .. } = &request;
    // A hook knows better than we do whether a person asked, and says so itself.
    if !request.contact.seen && select::ambient_session().is_none() {
        items::vouch(root, &looped.definition)?;
    }
    let path = exports::of(session, root).into_iter().find(|(name, _)| name == "PATH");
    refuse_missing_programs(&looped.definition, root, path.map(|(_, path)| path))?;
    prune::daily();

    let (id, folder) = runs::reserve()?;
    // Whoever finds the sentinel waits here for the baseline.
    let _checking = Lock::acquire(&folder.join("check.lock"))?;
    let claimed = create(&request, id, folder.clone()).and_then(|run| {
        while !sessions::claim(session, run.id())? {
            refuse_if_busy(session)?;
        }
        Ok(run)
    });
    let mut run = claimed.inspect_err(|_| drop(fs_err::remove_dir_all(&folder)))?;

    if let Err(error) = take_baseline(&mut run, &looped.definition) {
        lifecycle::end(&mut run, State::Disarmed, &format!("arming did not finish: {error:#}"))?;
        sessions::person_spoke(session)?;
        return Err(error);
    }
    Ok(Armed { run, looped: request.looped, found_in })
}

/// Why the loop could not be armed in this folder, as far as can be told without running it.
pub fn obstacle(mut looped: Loop, root: &Path) -> Option<String> {
    match (find_command(&mut looped, root), looped.definition.detect) {
        // The agent asks for a command then. And many a project does without a linter.
        (Err(_), _) | (_, Some(Detect::Lint)) => None,
        _ => refuse_missing_programs(&looped.definition, root, None)
            .err()
            .map(|error| error.to_string()),
    }
}

/// `path` is the session's own `PATH`, if it has one.
fn refuse_missing_programs(
    definition: &Definition,
    root: &Path,
    path: Option<OsString>,
) -> Result<()> {
    let contract = definition.contract();
    let mut missing = contract.iter().filter_map(|it| check::missing_program(&it.command, root));
    match missing.find(|program| which::which_in(program, path.as_ref(), root).is_err()) {
        Some(program) => bail!(Refusal::NotInstalled(program)),
        None => Ok(()),
    }
}

pub fn refuse_if_busy(session: &str) -> Result<()> {
    match lifecycle::live_run(session)? {
        Some(Run { record, .. }) => {
            Err(Refusal::Busy { name: record.arming.name, id: record.arming.id }.into())
        }
        None => Ok(()),
    }
}

/// Fills in the project's own command where the loop asks for it, and says where it was found.
pub fn find_command(looped: &mut Loop, root: &Path) -> Result<Option<String>> {
    let Some(kind) = looped.definition.detect.filter(|_| looped.definition.contract().is_empty())
    else {
        return Ok(None);
    };
    let suites = detect::suites(kind, root);
    let commands: Vec<_> = suites.iter().map(|suite| format!("`{}`", suite.command)).collect();
    let none = || Refusal::NoCommand {
        kind,
        root: root.display().to_string(),
        others: match commands.len() {
            0 => String::new(),
            _ => format!(" that runs all of {}", text::some_of(&commands, 4)),
        },
        name: looped.name.clone(),
    };
    looped.definition = detect::contract(&looped.definition, &suites).ok_or_else(none)?;
    Ok(Some(text::some_of(&suites.iter().map(|suite| &suite.from).collect::<Vec<_>>(), 4)))
}

/// A command that we chose for the tests may run none.
fn doubt_of_detection<'a>(definition: &'a Definition, baseline: &Pass) -> Option<Warning<'a>> {
    let (kind, command) = definition.detect.zip(definition.check_command.as_deref())?;
    let only_lints =
        |check: &CheckResult| !check.reading.tools.is_empty() && !check.reading.runs_tests;
    let is_lint = kind == Detect::Test
        && baseline.outcome == Outcome::Pass
        && baseline.checks.iter().all(only_lints);
    is_lint.then_some(Warning::OnlyLints(command))
}

fn create(request: &Request, id: String, folder: PathBuf) -> Result<Run> {
    let Request { looped, root, .. } = request;
    let repository = Repository::find(root);
    let snapshots =
        Snapshots::create(root, repository.as_ref(), folder.join("snapshots"), &store::home()?);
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
    };
    let mut run = Run::create(folder, looped, arming)?;
    Contact::update(&run, |contact| contact.clone_from(&request.contact))?;
    usage::start(&run)?;
    if repository.is_some() && request.driver == Driver::Host {
        places::note_commits(&run)?;
    }
    if let Err(error) = snapshots {
        run.warn(Warning::NoSnapshots(error))?;
    }
    Ok(run)
}

fn take_baseline(run: &mut Run, definition: &Definition) -> Result<()> {
    let baseline = observe::baseline(run, definition)?.context("the baseline was interrupted")?;
    let can_show = verdict::can_show(run, definition)?;
    // Each item of a list is shown by itself, and a better number shows itself.
    let is_request = run.record.arming.request().is_some()
        && definition.tasks.is_none()
        && definition.aim().is_none();
    let must_show = match definition.new_tests {
        NewTests::Auto => is_request && can_show && baseline.outcome == Outcome::Pass,
        asked => asked == NewTests::Required,
    };
    let doubt = match baseline.outcome {
        _ if baseline.checks.is_empty() => None,
        Outcome::Fail => {
            proofs::record(
                &run.record.arming.root,
                definition,
                &format!("at the baseline of run {}", run.id()),
            )?;
            None
        }
        Outcome::Pass if baseline.checks.iter().any(is_blind_ratchet) => {
            Some(Warning::BlindRatchet)
        }
        Outcome::Pass if definition.tasks.is_some() || must_show => None,
        Outcome::Pass if run.record.arming.request().is_some() || definition.aim().is_some() => {
            None
        }
        Outcome::Pass => baseline.failing().is_empty().then_some(Warning::GreenBaseline),
        Outcome::Unproven | Outcome::Broken => Some(Warning::NoEvidence(&baseline)),
    };
    let too_large =
        (must_show || can_show).then(|| Workspace::fits(&run.record.arming.root).err()).flatten();
    let doubts = [
        doubt,
        doubt_of_detection(definition, &baseline),
        borrowed_route(&run.record.arming),
        too_large.map(Warning::TooLarge),
    ];
    let warnings: Vec<_> = advice::warnings(definition)
        .into_iter()
        .chain(doubts.into_iter().flatten().map(|doubt| doubt.to_string()))
        .map(|text| Event::Warning { text })
        .chain(must_show.then_some(Event::MustShow))
        .collect();
    run.update(|_| [Event::Pass(Box::new(baseline))].into_iter().chain(warnings).collect())?;
    items::log(run, definition)
}

fn is_blind_ratchet(check: &CheckResult) -> bool {
    check.exit != Some(0) && check.reading.tools.is_empty() && check.numbers.is_empty()
}

/// A copied skill still has the original's route, and two calls by one route look like two stops.
fn borrowed_route(arming: &Arming) -> Option<Warning<'_>> {
    let text = TextFile::read(&arming.source.as_ref()?.path).ok()?.text;
    let other = text
        .split("--route skill:")
        .nth(1)?
        .split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_')
        .next()?;
    (other != arming.name)
        .then(|| Warning::BorrowedRoute { name: &arming.name, other: other.into() })
}
