//! The supervisor's loop: a thread for each job, and a look for news four times a second.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;

use super::record::{FINISHED, STOPPED_BY_DOWN, SupervisorRecord, path, take_lock};
use crate::plans::planner::{self, ProviderDown};
use crate::plans::schedule::{self, Job, SchedulePolicy};
use crate::plans::shift::Shift;
use crate::plans::state::{self, Plan};
use crate::plans::{dispatch, ingest, publish, recheck, update};
use crate::store::settings::{self, Settings};
use crate::syntax::text;
use crate::sys::awake::Awake;
use crate::sys::{console, process};

/// How soon `down`, an answer or the deadline is noticed. A finished job is noticed at once.
const TICK: Duration = Duration::from_millis(250);

/// Runs the supervisor that `up` has prepared under this mark, until it has a reason to end.
pub fn serve(mark: &str, attended_by: Option<u32>) -> Result<()> {
    process::catch_interrupts();
    if let Some(pid) = attended_by {
        std::thread::Builder::new().spawn(move || end_with(pid))?;
    }
    let _lock = take_lock()?;
    let mut record: SupervisorRecord =
        state::read(&path("json")?)?.context("start it with `loophook up`")?;
    ensure!(record.mark == mark, "a later `loophook up` has taken over");
    record.pid = std::process::id();
    record.store()?;

    let log = fs_err::File::options().create(true).append(true).open(path("log")?)?;
    let say = |line: &str| {
        let line = format!("{} {}", Timestamp::now().strftime("%F %TZ"), text::one_line(line));
        // If the log cannot be written, as on a full disk, the tasks must still go on.
        let _ = log.file().write_all(format!("{line}\n").as_bytes());
        console::say(line);
    };
    let limits = record.limits.clone();
    let used = AtomicU64::new(record.used);
    let shift = Shift {
        crew: &limits.crew,
        tokens_left: &|| Some(limits.budget?.saturating_sub(used.load(Ordering::Relaxed))),
        spend: &|tokens| _ = used.fetch_add(tokens, Ordering::Relaxed),
        say: &say,
    };
    say("supervisor started");
    let reason = std::thread::scope(|scope| {
        let reason = supervise(scope, &mut record, &shift, &used);
        process::interrupt();
        record.failed = reason.is_err();
        reason.unwrap_or_else(|error| format!("{error:#}"))
    });
    if !record.idle && reason != SIGNALLED {
        publish::all(&say);
    }
    say(&format!("supervisor stopped: {reason}"));
    // Ended by a signal, as at a shutdown, it is carried on like one that crashed.
    record.used = used.into_inner();
    record.ended = Some(reason).filter(|why| why != SIGNALLED);
    record.store()
}

/// An `up --foreground` that is killed cannot pass that on, so the supervisor has to look.
fn end_with(pid: u32) {
    let attendant = process::Process::with_id(pid);
    while attendant.is_some_and(process::Process::is_alive) {
        std::thread::sleep(TICK);
    }
    process::interrupt();
}

const SIGNALLED: &str = "it was interrupted";

/// Starts jobs until there is a reason to end, and gives the reason.
fn supervise<'scope>(
    scope: &'scope std::thread::Scope<'scope, '_>,
    record: &mut SupervisorRecord,
    shift: &'scope Shift,
    used: &AtomicU64,
) -> Result<String> {
    let limits = record.limits.clone();
    let (finished, results) = mpsc::channel();
    let mut plans = Plans::default();
    let mut active = Vec::new();
    // A repository whose job failed for no fault of its own is left alone until the next interval.
    let mut resting = Vec::new();
    let mut has_news = true;
    let mut next_look = Instant::now();
    let mut awake = None;
    let stop_file = path("stop")?;
    let bell = state::bell()?;
    let mut last_ring = None;
    loop {
        if std::fs::read_to_string(&stop_file).is_ok_and(|mark| mark == record.mark) {
            return Ok(STOPPED_BY_DOWN.into());
        } else if process::interrupted() {
            return Ok(SIGNALLED.into());
        } else if Timestamp::now() >= limits.deadline {
            return Ok("the deadline came".into());
        }
        if Instant::now() >= next_look {
            next_look = Instant::now() + limits.interval.0;
            resting.clear();
            plans.ingest_edited(shift.say);
            has_news = true;
        }
        let ring = std::fs::read(&bell).ok();
        if has_news || ring != last_ring {
            last_ring = ring;
            plans.reload(shift.say)?;
            update::recover(&plans.all)?;
            let policy = SchedulePolicy {
                parallel: limits.parallel,
                replan: limits.replan,
                global: Settings::global()?,
                is_over: shift.is_over(),
                resting: resting.clone(),
            };
            for job in schedule::next(&plans.all, &active, &policy) {
                active.push(job.clone());
                let finished = finished.clone();
                std::thread::Builder::new()
                    .spawn_scoped(scope, move || finished.send((work(&job, shift), job)))?;
            }
        }
        if active.is_empty() {
            awake = None;
        } else if awake.is_none() {
            awake = Some(Awake::hold());
        }
        let is_idle = active.is_empty() && !plans.has_running();
        // Look at the files before going idle, or `--exit-when-idle` would miss a task just written.
        if is_idle && !record.idle && plans.ingest_edited(shift.say) {
            has_news = true;
            continue;
        }
        if is_idle && !record.idle {
            publish::all(shift.say);
        }
        let now = (used.load(Ordering::Relaxed), is_idle);
        if now != (record.used, record.idle) {
            (record.used, record.idle) = now;
            record.store()?;
        }
        if active.is_empty() && (shift.tokens_left)() == Some(0) {
            return Ok("the token budget is spent".into());
        } else if record.idle && limits.exit_when_idle {
            let mut tasks = plans.all.iter().flat_map(|plan| &plan.tasks);
            record.left_work = tasks.any(|task| !task.is_done());
            return Ok(FINISHED.into());
        }
        has_news = false;
        for (result, job) in results.recv_timeout(TICK).into_iter().chain(results.try_iter()) {
            has_news = true;
            plans.forget(job.repo())?;
            active.retain(|other| *other != job);
            match result {
                Ok(()) => {}
                Err(error) if error.is::<ProviderDown>() => return Err(error),
                Err(error) => {
                    (shift.say)(&format!("{}: {error:#}", job.repo()));
                    resting.push(job.repo().to_owned());
                }
            }
        }
    }
}

fn work(job: &Job, shift: &Shift) -> Result<()> {
    let result = catch_unwind(AssertUnwindSafe(|| match job {
        Job::Task(name) => dispatch::carry_out(name, shift, dispatch::Steps::All)
            .map(|task| (shift.say)(&format!("{name}: {}", task.standing()))),
        Job::Replan(repo) => planner::replan(repo, shift),
        Job::Recheck(repo) => recheck::all(repo, shift.say),
    }));
    result.unwrap_or_else(|_| Err(anyhow!("loophook failed; please report the panic above")))
}

/// Changes whenever a file does. Both are `None` if it is not there.
#[derive(Clone, PartialEq)]
struct FileStamp {
    modified: Option<SystemTime>,
    bytes: Option<u64>,
}

fn stamp(path: &Path) -> FileStamp {
    let metadata = path.metadata().ok();
    FileStamp {
        modified: metadata.as_ref().and_then(|file| file.modified().ok()),
        bytes: metadata.map(|file| file.len()),
    }
}

/// The plans in memory. Only a file that has changed is read again, so a task costs the same
/// however many repositories there are.
#[derive(Default)]
struct Plans {
    all: Vec<Plan>,
    states: BTreeMap<PathBuf, FileStamp>,
    sources: HashMap<String, Vec<FileStamp>>,
}

impl Plans {
    fn reload(&mut self, say: &dyn Fn(&str)) -> Result<()> {
        let stamped = |path: PathBuf| (path.clone(), stamp(&path));
        let states: BTreeMap<_, _> = Plan::files()?.into_iter().map(stamped).collect();
        let is_current = |path: &PathBuf| states.get(path) == self.states.get(path);
        self.all.retain(|plan| {
            state::state_file(&plan.name)
                .is_ok_and(|path| is_current(&path) && states.contains_key(&path))
        });
        for path in states.keys().filter(|path| !is_current(path)) {
            match state::read(path) {
                Ok(plan) => self.all.extend(plan),
                Err(error) => say(&format!("{error:#}")),
            }
        }
        self.all.sort_by(|a, b| a.name.cmp(&b.name));
        self.states = states;
        Ok(())
    }

    /// Has a repository read again, whatever its stamp says.
    fn forget(&mut self, repo: &str) -> Result<()> {
        self.states.remove(&state::state_file(repo)?);
        Ok(())
    }

    fn has_running(&self) -> bool {
        self.all.iter().any(|plan| plan.running().next().is_some())
    }

    /// False if no file has changed.
    fn ingest_edited(&mut self, say: &dyn Fn(&str)) -> bool {
        let mut edited = Vec::new();
        for plan in &self.all {
            let files = plan.own_files().into_iter().chain([settings::FILE.to_owned()]);
            let stamps: Vec<_> = files.map(|file| stamp(&plan.root.join(file))).collect();
            if self.sources.insert(plan.name.clone(), stamps.clone()) != Some(stamps) {
                edited.push(plan.name.clone());
            }
        }
        if edited.is_empty() {
            return false;
        }
        // A mistake in one plan may be mended in another: a dependency that did not exist.
        edited.extend(
            self.all
                .iter()
                .filter(|plan| {
                    plan.problem.is_some() || plan.tasks.iter().any(|task| task.fault.is_some())
                })
                .map(|plan| plan.name.clone()),
        );
        match ingest::ingest(&edited) {
            Ok(outcomes) => {
                outcomes.iter().filter_map(|outcome| outcome.error.as_deref()).for_each(say)
            }
            Err(error) => say(&format!("{error:#}")),
        }
        true
    }
}
