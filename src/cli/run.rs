//! `loophook run`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::crew::{CrewFlags, refuse_launched_agent};
use super::exit;
use super::screen::Screen;
use super::shape::LoopFlags;
use crate::agent::provider::Usage;
use crate::agent::{self, Ledger, Options, Seat, Stop, Watch};
use crate::deliver::lone_run::{self, IfRefused, RunSite};
use crate::engine::{self, select};
use crate::model::definition::{Mode, NewTests};
use crate::model::journal::{Driver, Event, State};
use crate::model::skill::FEATURE;
use crate::report::{delivery, status};
use crate::store::contact::Contact;
use crate::store::delivery::Delivery;
use crate::store::runs::Run;
use crate::sys::{console, process};

/// Tells our runs from those of a plan, which are the supervisor's to carry on.
const SESSION_PREFIX: &str = "run-";

#[derive(clap::Args)]
pub struct Args {
    /// The loop; leave it out to make one from --check
    name: Option<String>,

    /// What you are asking for. If the tests pass at the start, a new one must then show it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,

    /// Leave this checkout alone, and commit the work to the branch loophook/run/NAME
    #[arg(long)]
    worktree: bool,

    /// Also push that branch, and open or update its pull request with gh
    #[arg(long)]
    pr: bool,

    /// Carry on a run whose runner died [default: this project's]
    #[arg(long = "continue", value_name = "RUN", conflicts_with_all = ["name", "request", "worktree", "pr", "CrewFlags", "LoopFlags"])]
    carry_on: Option<Option<String>>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    shape: LoopFlags,

    #[command(flatten)]
    crew: CrewFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    process::catch_interrupts();
    let cwd = std::env::current_dir()?;
    let (mut run, mut options, _seat) = match &args.carry_on {
        Some(id) => take_over(find(id.as_deref(), &cwd)?)?,
        None => arm(&args, &cwd)?,
    };
    let mut usage = if args.carry_on.is_some() && !run.record.state.is_live() {
        Ledger::of(&run)?.map(|ledger| ledger.usage).unwrap_or_default()
    } else {
        drive(&mut run, &options, args.carry_on.is_some())?
    };
    let delivered = loop {
        match lone_run::deliver_or(&mut run, IfRefused::SendBack) {
            Ok(Some(objection)) => {
                console::note(&objection);
                options = Options { crew: options.crew, role: objection, ..Options::default() };
                usage = drive(&mut run, &options, false)?;
            }
            delivered => break delivered.map(drop),
        }
    };
    report(&run, usage, args.json)?;
    delivered.map(|()| exit::status(run.record.state == State::Passed))
}

fn drive(run: &mut Run, options: &Options, carries_on: bool) -> Result<Usage> {
    let screen = Screen::new(&run.record.arming.session);
    let watch = Watch { cancelled: &|| false, progress: &|progress| screen.show(progress) };
    let driven = agent::drive(run, options, &watch);
    drop(screen);

    let usage = driven.as_ref().map_or_else(|_| Usage::default(), |driven| driven.usage);
    let ending = match driven.map(|driven| driven.stopped) {
        Ok(None) => None,
        Ok(Some(Stop::Cancelled)) => Some((State::Disarmed, "it was interrupted".to_owned())),
        Ok(Some(Stop::OutOfTime(reason))) => Some((State::OverBudget, reason)),
        // A run that could not be taken over stays as it was found.
        Err(error) if carries_on => return Err(error),
        Err(error) => Some((State::Broken, format!("loophook failed: {error:#}"))),
    };
    if let Some((state, reason)) = ending {
        engine::end(run, state, &reason)?;
    }
    Ok(usage)
}

fn arm(args: &Args, cwd: &Path) -> Result<(Run, Options, Seat)> {
    refuse_launched_agent()?;
    let crew = args.crew.crew();
    let (looped, stored) = args.shape.resolve(args.name.as_deref(), cwd)?;
    let mut warnings = crew.warnings()?;
    let definition = &looped.definition;
    let request = args.request.clone().unwrap_or_default();
    ensure!(
        looped.name != FEATURE || !request.trim().is_empty() || args.shape.goal.is_some(),
        "say what to build: loophook run {FEATURE} --request \"TEXT\""
    );
    let is_only_the_check = args.shape.goal.is_none()
        && request.trim().is_empty()
        && definition.new_tests != NewTests::Required
        && definition.mode == Mode::Closed
        && definition.tasks.is_none()
        && definition.aim().is_none()
        && !definition.checker;
    let (source, root) =
        stored.map_or((None, cwd.to_owned()), |skill| (Some(skill.path), skill.root));
    let is_apart = args.worktree || args.pr;
    let seat = if is_apart {
        lone_run::take_seat(&root, &looped.name)?
    } else {
        Seat::in_folder(&root).and_then(|seat| seat.clear().map(|_| seat))?
    };
    let session = format!("{SESSION_PREFIX}{}", process::fresh_mark());
    seat.give_to(&session)?;
    let open = || RunSite::open(&root, &looped, &request, args.pr);
    let mut site = is_apart.then(open).transpose()?;
    warnings.extend(site.iter_mut().flat_map(|site| site.warnings.drain(..)));
    let screen = Screen::new(&session);
    let armed = engine::arm(engine::ArmRequest {
        looped,
        root: site.as_ref().map_or(root, |site| site.root.clone()),
        source,
        session,
        driver: Driver::Runner,
        request,
        contact: Contact::default(),
    });
    drop(screen);
    let mut armed = match armed {
        Ok(armed) => armed,
        Err(error) => return site.map_or(Ok(()), RunSite::abandon).and(Err(error)),
    };
    let role = site.map(|site| site.attach(&mut armed.run)).transpose()?.unwrap_or_default();
    let flags = args.crew.words();
    if !flags.is_empty() {
        armed.run.append(Event::Crew { flags })?;
    }
    console::note(status::armed(&armed.run, &armed.looped, armed.found_in.as_deref()));
    warnings.iter().for_each(console::warn);
    let check_first = armed.run.record.began_green() && is_only_the_check;
    Ok((armed.run, Options { crew, role, check_first, ..Options::default() }, seat))
}

/// Whether a run is live, or has ended without its commit or its pull request.
fn is_unfinished(run: &Run) -> bool {
    let state = run.record.state;
    let delivery = Delivery::of(run).ok().flatten();
    state.is_live() || delivery.is_some_and(|delivery| delivery.is_owed(state))
}

fn find(id: Option<&str>, cwd: &Path) -> Result<Run> {
    if let Some(id) = id {
        return Run::open(id);
    }
    let is_ours = |run: &Run| run.record.arming.session.starts_with(SESSION_PREFIX);
    let (mut live, ended): (Vec<_>, Vec<_>) = select::in_project(cwd)?
        .filter(|run| is_ours(run) && is_unfinished(run))
        .partition(|run| run.record.state.is_live());
    if let [_, _, ..] = live[..] {
        let ids: Vec<_> = live.iter().map(Run::id).collect();
        bail!("several runs are live; give --continue one of: {}", ids.join(", "));
    }
    let run = live.pop().or(ended.into_iter().next());
    run.context("this project has no run to carry on; see `loophook status`")
}

fn take_over(run: Run) -> Result<(Run, Options, Seat)> {
    let id = run.id();
    let state = run.record.state;
    ensure!(is_unfinished(&run), "run {id} has ended {state}; start a new one");
    let ledger = Ledger::of(&run)?
        .with_context(|| format!("run {id} has no agent of ours; end it with `loophook disarm`"))?;
    let seat = lone_run::carry_on(&run)?;
    Ok((run, Options { crew: ledger.crew, ..Options::default() }, seat))
}

fn report(run: &Run, usage: Usage, as_json: bool) -> Result<()> {
    let record = &run.record;
    let arming = &run.record.arming;
    let cost = (usage.cost > 0.0).then_some(usage.cost);
    if as_json {
        let delivery = Delivery::of(run)?.unwrap_or_default();
        return console::json(&json!({
            "id": arming.id, "loop": arming.name, "session": arming.session,
            "state": record.state, "reason": record.reason,
            "iteration": record.iteration(), "max_iterations": arming.max_iterations,
            "tokens": usage.tokens, "cost": cost, "summary": run.summary(),
            "requirements": record.checker_review().map_or(&[][..], |review| &review.requirements),
            "branch": delivery.offered(), "pull_request": delivery.pull_request,
        }));
    }
    // The ending has room for one line, and the cause is often the last of a CLI's many.
    if record.state == State::Broken && record.reason.contains('\n') {
        console::note(&record.reason);
    }
    console::say(status::ending(run) + &delivery::lines(run));
    if usage.tokens > 0 {
        let cost = cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
        console::say(format_args!("spent: {} tokens{cost}", usage.tokens));
    }
    Ok(())
}
