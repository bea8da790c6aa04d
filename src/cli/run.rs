//! `loophook run`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::crew::CrewFlags;
use super::screen::Screen;
use super::shape::Shape;
use crate::agent::provider::Usage;
use crate::agent::{self, Ledger, Options, Stop, Watch};
use crate::engine::{self, select};
use crate::model::definition::{Mode, NewTests};
use crate::model::evidence::Outcome;
use crate::model::journal::{Driver, State};
use crate::report::status;
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::sys::{console, process};

/// Tells our runs from those of a plan, which are the supervisor's to carry on.
const SESSION_PREFIX: &str = "run-";

/// The ready loop whose goal is no more than its request.
const FEATURE: &str = "feature";

#[derive(clap::Args)]
pub struct Args {
    /// The loop; leave it out to make one from --check
    name: Option<String>,

    /// What you are asking for. If the tests pass at the start, a new one must then show it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,

    /// Carry on a run whose runner died [default: this project's]
    #[arg(long = "continue", value_name = "RUN", conflicts_with_all = ["name", "request", "CrewFlags", "Shape"])]
    carry_on: Option<Option<String>>,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    shape: Shape,

    #[command(flatten)]
    crew: CrewFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    process::catch_interrupts();
    let cwd = std::env::current_dir()?;
    let (mut run, options) = match &args.carry_on {
        Some(id) => find(id.as_deref(), &cwd)?,
        None => arm(&args, &cwd)?,
    };
    let screen = Screen::new();
    let cancelled = || {
        screen.tick();
        false
    };
    let watch = Watch { cancelled: &cancelled, progress: &|progress| screen.show(progress) };
    let driven = agent::drive(&mut run, &options, &watch);
    screen.clear();

    let usage = driven.as_ref().map_or_else(|_| Usage::default(), |driven| driven.usage);
    let ending = match driven.map(|driven| driven.stopped) {
        Ok(None) => None,
        Ok(Some(Stop::Cancelled)) => Some((State::Disarmed, "it was interrupted".to_owned())),
        Ok(Some(Stop::OutOfTime(reason))) => Some((State::OverBudget, reason)),
        // A run that could not be taken over stays as it was found.
        Err(error) if args.carry_on.is_some() => return Err(error),
        Err(error) => Some((State::Broken, format!("loophook failed: {error:#}"))),
    };
    if let Some((state, reason)) = ending {
        engine::end(&mut run, state, &reason)?;
    }
    report(&run, usage, args.json)?;
    Ok(super::exit_status(run.record.state == State::Passed))
}

fn arm(args: &Args, cwd: &Path) -> Result<(Run, Options)> {
    super::refuse_launched_agent()?;
    let crew = args.crew.crew();
    let (looped, stored) = args.shape.resolve(args.name.as_deref(), cwd)?;
    let warnings = crew.warnings()?;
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
    let (source, root) = stored.map_or((None, cwd.to_owned()), |it| (Some(it.path), it.root));
    let armed = engine::arm(engine::Request {
        looped,
        root,
        source,
        session: format!("{SESSION_PREFIX}{}", process::fresh_mark()),
        driver: Driver::Runner,
        request,
        contact: Contact::default(),
    })?;
    console::note(status::armed(&armed.run, &armed.looped, armed.found_in.as_deref()));
    warnings.iter().for_each(console::warn);
    let is_green = armed.run.record.baseline().is_some_and(|pass| pass.outcome == Outcome::Pass);
    let options =
        Options { crew, check_first: is_green && is_only_the_check, ..Options::default() };
    Ok((armed.run, options))
}

fn find(id: Option<&str>, cwd: &Path) -> Result<(Run, Options)> {
    let is_ours = |run: &Run| run.record.arming.session.starts_with(SESSION_PREFIX);
    let run = match id {
        Some(id) => Run::open(id)?,
        None => {
            let live = select::in_project(cwd)?.filter(|run| run.record.state.is_live());
            let mut live: Vec<_> = live.filter(is_ours).collect();
            if let [_, _, ..] = live[..] {
                let ids: Vec<_> = live.iter().map(Run::id).collect();
                bail!("several runs are live; give --continue one of: {}", ids.join(", "));
            }
            live.pop().context("this project has no run to carry on; see `loophook status`")?
        }
    };
    let (id, state) = (run.id(), run.record.state);
    ensure!(state.is_live(), "run {id} has ended {state}; start a new one");
    let ledger = Ledger::of(&run)?
        .with_context(|| format!("run {id} has no agent of ours; end it with `loophook disarm`"))?;
    Ok((run, Options { crew: ledger.crew, ..Options::default() }))
}

fn report(run: &Run, usage: Usage, as_json: bool) -> Result<()> {
    let (record, arming) = (&run.record, &run.record.arming);
    let cost = (usage.cost > 0.0).then_some(usage.cost);
    if as_json {
        return console::json(&json!({
            "id": arming.id, "loop": arming.name, "session": arming.session,
            "state": record.state, "reason": record.reason,
            "iteration": record.iteration(), "max_iterations": arming.max_iterations,
            "tokens": usage.tokens, "cost": cost, "summary": run.summary(),
        }));
    }
    // The ending has room for one line, and the cause is often the last of a CLI's many.
    if record.state == State::Broken && record.reason.contains('\n') {
        console::note(&record.reason);
    }
    console::say(status::ending(run));
    if usage.tokens > 0 {
        let cost = cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
        console::say(format_args!("spent: {} tokens{cost}", usage.tokens));
    }
    Ok(())
}
