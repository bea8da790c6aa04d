//! `loophook status`.

use std::collections::HashSet;
use std::io::{IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::which::SessionFlag;
use crate::engine::{always, select};
use crate::model::journal::State;
use crate::plans;
use crate::plans::supervisor;
use crate::report::staleness::Disk;
use crate::report::view::{Row, View};
use crate::report::{announce, digest};
use crate::store::catalogue::{Catalogue, RunLocation};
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
    View::of(run).with_changes_on_disk().row()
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
        let runs = rows(args.every_run(&cwd)?);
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
    let mut shown = args.shown(&cwd)?;
    if !repos.is_empty() {
        console::say(plans::report::morning(&repos, supervisor.as_ref()));
    }
    let is_here = select::is_of_project(&cwd);
    if !args.all && repos.iter().any(|repo| is_here(&repo.root, &repo.root)) {
        let last_task = repos.iter().flat_map(|repo| &repo.tasks).filter_map(|task| task.updated);
        if let Some(night) = supervisor.map(|status| status.record.started).or(last_task.max()) {
            shown.drop_older_than(night);
        }
    }
    if is_always_on(&cwd) {
        console::say("Always-on is on here: each turn that changes files is checked.");
    }
    if !shown.runs.is_empty() || repos.is_empty() {
        print_runs(&shown, args.all);
    }
    Ok(ExitCode::SUCCESS)
}

fn rows(runs: impl Iterator<Item = Run>) -> Vec<Value> {
    let mut rows = Vec::new();
    let mut disk = Disk::default();
    for run in runs {
        if rows.len() < RECENT {
            mend_summary(&run);
        }
        rows.push(json!(View::of(&run).compared_with(&mut disk).row()));
    }
    rows
}

/// `status` must answer even where the state folder cannot be written.
fn mend_summary(run: &Run) {
    let _ = announce::mend_summary(run);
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
        let mut runs = Vec::new();
        let mut ended = Vec::new();
        let mut more = 0;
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

    /// Beside a plan's report, a run from before its night is only worth a line if it still waits.
    fn drop_older_than(&mut self, night: Timestamp) {
        let before = self.runs.len();
        self.runs.retain(|Run { record, .. }| {
            record.state.is_live()
                || record.state == State::NeedsReview
                || record.updated_at() >= night
        });
        self.more += before - self.runs.len();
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
            "No runs yet. Type /me:loop:feature and a request in Claude Code, or see `loophook list`."
        });
    }
    let newest_ended = runs.iter().position(|run| !run.record.state.is_live());
    let mut disk = Disk::default();
    for (index, run) in runs.iter().enumerate() {
        mend_summary(run);
        let is_in_full = Some(index) == newest_ended || run.record.state == State::NeedsReview;
        print_run(&View::of(run).compared_with(&mut disk), is_in_full, with_folders);
    }
    if *more > 0 {
        console::say(format_args!("and {more} more; --json lists them all"));
    }
}

fn print_run(view: &View, is_in_full: bool, with_folder: bool) {
    let row = view.row();
    let when = row.updated_at.to_zoned_datetime(TimeZone::system());
    console::say(format_args!(
        "{:12} {} {}/{}  {}  run {}",
        row.state,
        row.name,
        row.iteration,
        row.max_iterations,
        when.strftime("%F %R"),
        row.id
    ));
    let mut details = vec![text::gist(&view.news(), 300)];
    if is_in_full {
        details.extend(digest::lines(&view.review()));
    } else if row.is_stale {
        details.push("stale: files have changed since".into());
    }
    details.extend(row.warning.map(|warning| format!("warning: {warning}")));
    if with_folder {
        details.push(format!("in {}", row.root.display()));
    }
    if row.state.is_live() {
        details.push(format!("session {}", row.session));
    }
    details.extend(row.summary.map(|path| path.display().to_string()));
    for detail in details {
        console::say(format_args!("{:12} {}", "", text::one_line(&detail)));
    }
}

/// Nothing at all where there is no run and always-on is off, so that it can share a status line.
fn print_line(session: Option<String>, cwd: &Path) {
    let line = select::latest(session.as_deref(), cwd)
        .map(|run| View::of(&run).with_changes_on_disk().line());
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
