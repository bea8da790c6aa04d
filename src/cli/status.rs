//! `loophook status`.

use std::collections::HashSet;
use std::io::{IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::which::SessionFlag;
use crate::agent;
use crate::engine::{always, select};
use crate::plans;
use crate::plans::supervisor;
use crate::report::view::{Row, View};
use crate::store::catalogue::{Catalogue, RunLocation};
use crate::store::contact::Contact;
use crate::store::runs::{self, Run};
use crate::store::sessions;
use crate::syntax::text;
use crate::sys::console;

/// How many ended runs a person is shown.
const RECENT: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The runs of every project
    #[arg(long)]
    all: bool,

    /// One short line, for Claude Code's status line
    #[arg(long, conflicts_with_all = ["all", "json"])]
    line: bool,

    #[command(flatten)]
    session: SessionFlag,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A run, as every command's JSON shows it.
pub fn row(run: &Run) -> Row<'_> {
    View::of(run).row(agent::death(run).or_else(|| Contact::doubt(run)))
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    if args.line {
        print_line(
            args.session.session.or_else(session_on_stdin).or_else(select::ambient_session),
            &cwd,
        );
        return Ok(ExitCode::SUCCESS);
    }
    // A damaged plan must not hide the runs.
    let warn = |error: &anyhow::Error| console::warn(format_args!("{error:#}"));
    let repos = plans::listing().inspect_err(warn).unwrap_or_default();
    let supervisor = supervisor::status().inspect_err(warn).unwrap_or_default();
    if args.json {
        let runs: Vec<_> = args.every_run(&cwd)?.map(|run| json!(row(&run))).collect();
        let tasks: Vec<_> = repos.iter().flat_map(|repo| &repo.tasks).collect();
        let troubled = repos.iter().filter_map(|repo| Some((&repo.name, repo.problem.as_ref()?)));
        let problems: Vec<_> =
            troubled.map(|(repo, why)| json!({"repo": repo, "why": why})).collect();
        let mut report = json!({ "runs": runs, "tasks": tasks, "supervisor": supervisor });
        if is_always_on(&cwd) {
            report["always"] = true.into();
        }
        if !problems.is_empty() {
            report["problems"] = problems.into();
        }
        for repo in repos.iter().filter(|repo| repo.pull_request.is_some()) {
            report["pull_requests"][&repo.name] = json!(repo.pull_request);
        }
        console::json(&report)?;
        return Ok(ExitCode::SUCCESS);
    }
    let shown = args.shown(&cwd)?;
    if !repos.is_empty() {
        console::say(plans::report::morning(&repos));
        supervisor.iter().for_each(|status| console::say(status.line()));
    }
    if is_always_on(&cwd) {
        console::say("Always-on is on here: each turn that changes files is checked.");
    }
    if !shown.runs.is_empty() || repos.is_empty() {
        print_runs(&shown, args.all);
    }
    Ok(ExitCode::SUCCESS)
}

/// The live runs, then the latest that have ended.
struct Shown {
    runs: Vec<Run>,
    more: usize,
}

impl Args {
    fn every_run<'a>(&self, cwd: &'a Path) -> Result<Box<dyn Iterator<Item = Run> + 'a>> {
        Ok(match self.session.session.clone() {
            Some(session) => Box::new(runs::of_session(&session)?),
            None if self.all => Box::new(runs::matching(|_| true)?),
            None => Box::new(select::in_project(cwd)?),
        })
    }

    /// Unless all are asked for, the plans' report speaks for the runs of their tasks.
    fn shown(&self, cwd: &Path) -> Result<Shown> {
        if self.session.session.is_some() {
            let runs =
                self.every_run(cwd)?.filter(|run| self.all || !run.record.arming.is_of_a_task());
            let ids: Vec<_> = runs.map(|run| run.id().to_owned()).collect();
            return Shown::among(&ids.iter().map(String::as_str).collect::<Vec<_>>());
        }
        let is_here = select::is_of_project(cwd);
        Shown::among(&Catalogue::open()?.ids(|RunLocation { project, root }| {
            self.all || root.as_ref().is_some_and(|root| is_here(project, root))
        }))
    }
}

impl Shown {
    /// Of older runs, only those that a session still holds can be live.
    fn among(ids: &[&str]) -> Result<Self> {
        let held: HashSet<_> = sessions::all()?.into_iter().map(|(_, id)| id).collect();
        let (mut runs, mut ended, mut more) = (Vec::new(), Vec::new(), 0);
        for &id in ids {
            let has_room = ended.len() < RECENT;
            match (has_room || held.contains(id)).then(|| Run::open(id)) {
                Some(Ok(run)) if run.record.state.is_live() => runs.push(run),
                Some(Ok(run)) if has_room && !is_older_turn(&run, &ended) => ended.push(run),
                Some(Err(_)) => {}
                _ => more += 1,
            }
        }
        runs.append(&mut ended);
        Ok(Self { runs, more })
    }
}

/// Always-on makes a run of every turn, and only a project's last one is news.
fn is_older_turn(run: &Run, newer: &[Run]) -> bool {
    let arming = &run.record.arming;
    let is_turn_here =
        |other: &Run| other.record.arming.is_turn && other.record.arming.project == arming.project;
    arming.is_turn && newer.iter().any(is_turn_here)
}

fn print_runs(Shown { runs, more }: &Shown, with_folders: bool) {
    if runs.is_empty() {
        console::say(if runs::ids().is_ok_and(|ids| !ids.is_empty()) && !with_folders {
            "No runs here; `loophook status --all` shows those of other projects."
        } else {
            "No runs yet. Type /me:loop:test-until-green in Claude Code, or see `loophook list`."
        });
    }
    for run in runs {
        let row = row(run);
        let when = row.updated_at.to_zoned_datetime(TimeZone::system());
        let position = format!("{}/{}", row.iteration, row.max_iterations);
        console::say(format_args!(
            "{:12} {} {position}  {}  run {}",
            row.state,
            row.name,
            when.strftime("%F %R"),
            row.id
        ));
        let details = [
            View::of(run).news(),
            row.warning.map(|warning| format!("warning: {warning}")),
            with_folders.then(|| format!("in {}", row.root.display())),
            row.state.is_live().then(|| format!("session {}", row.session)),
            row.summary.map(|path| path.display().to_string()),
        ];
        for detail in details.iter().flatten() {
            console::say(format_args!("{:12} {}", "", text::gist(detail, 300)));
        }
    }
    if *more > 0 {
        console::say(format_args!("and {more} more; --json lists them all"));
    }
}

/// Nothing at all where there is no run and always-on is off, so that it can share a status line.
fn print_line(session: Option<String>, cwd: &Path) {
    let line = select::latest(session.as_deref(), cwd).map(|run| View::of(&run).line());
    match (line, is_always_on(cwd)) {
        (Ok(line), true) => console::say(format_args!("{line} · always on")),
        (Ok(line), false) => console::say(line),
        (Err(_), true) => console::say("loophook always on"),
        (Err(_), false) => {}
    }
}

fn is_always_on(cwd: &Path) -> bool {
    matches!(always::around(cwd), Ok(Some(_)))
}

/// Claude Code describes the session to a status line command. Another caller may never write.
fn session_on_stdin() -> Option<String> {
    if std::io::stdin().is_terminal() {
        return None;
    }
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        sender.send(serde_json::from_reader::<_, Value>(std::io::stdin().take(1 << 20)))
    });
    Some(
        receiver.recv_timeout(Duration::from_secs(1)).ok()?.ok()?["session_id"]
            .as_str()?
            .to_owned(),
    )
}
