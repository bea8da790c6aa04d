//! `loophook up`: start the supervisor that carries out every plan.

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::crew::{CrewFlags, refuse_launched_agent};
use super::exit;
use crate::dashboard::instance;
use crate::model::values::{Span, Tokens};
use crate::plans::supervisor::{self, Limits, NIGHT, PreparedNight};
use crate::plans::{self, report::RepoView, state::Plan, trust};
use crate::syntax::text::{count, one_line};
use crate::sys::{awake, console};

const INTERVAL: Span = Span(Duration::from_secs(30));

#[derive(clap::Args)]
pub struct Args {
    /// How often to look for edited plans [default: 30s]
    #[arg(long, value_name = "TIME")]
    interval: Option<Span>,

    /// The most tasks at once, in all [default: one in each repository]
    #[arg(long, value_name = "N")]
    parallel: Option<NonZeroUsize>,

    /// The most tokens for all tasks together, such as 5M
    #[arg(long, value_name = "TOKENS")]
    budget: Option<Tokens>,

    /// When to stop: 07:00, 8h, or a date and time [default: 12h]
    #[arg(long, value_name = "TIME", value_parser = deadline_from_now)]
    until: Option<Timestamp>,

    /// Add no phase to a plan that is finished
    #[arg(long)]
    no_auto_replan: bool,

    /// Drop the provider and the limits of the last supervisor
    #[arg(long)]
    reset: bool,

    /// Stop once nothing more can start, instead of waiting for answers and edits
    #[arg(long)]
    exit_when_idle: bool,

    /// Stay attached and print the log; exit 0 only if every task is done
    #[arg(long, conflicts_with = "json")]
    foreground: bool,

    /// The dashboard's port. If it is taken, another is used
    #[arg(long, default_value_t = instance::DEFAULT_PORT)]
    port: u16,

    /// Start no dashboard
    #[arg(long, conflicts_with = "port")]
    no_dashboard: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[arg(long, hide = true, value_name = "MARK")]
    serve: Option<String>,

    /// The `up --foreground` with which the supervisor ends
    #[arg(long, hide = true, value_name = "PID", requires = "serve")]
    attended_by: Option<u32>,

    #[command(flatten)]
    crew: CrewFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if let Some(mark) = &args.serve {
        return supervisor::serve(mark, args.attended_by).map(|()| ExitCode::SUCCESS);
    }
    refuse_launched_agent()?;
    let prepared = supervisor::prepare(|last| args.limits(last), &|line| console::note(line))?;
    prepared.findings.warnings.iter().for_each(console::warn);
    let rehearsal = serde_json::to_value(&prepared.findings.rehearsals)?;
    let holder = awake::holder();
    let had_dashboard = instance::is_running();
    let dashboard = args.start_dashboard();
    if !args.json {
        dashboard.iter().for_each(|url| console::say(format_args!("Dashboard:  {url}")));
        show(&prepared, args.reset)?;
        console::say(match &holder {
            Ok(program) => format!("Sleep:      held off with {program}"),
            Err(why) => format!("Sleep:      cannot be held off: {}", one_line(&why.to_string())),
        });
    }
    if args.foreground {
        let attended = prepared.attend(|line| console::say(line));
        // In the foreground, `up` also stops the dashboard that it started.
        if !had_dashboard {
            instance::stop()?;
        }
        attended?;
        let repos = plans::listing()?;
        console::say(plans::report::morning(&repos, None));
        return Ok(exit::status(repos.iter().all(RepoView::is_done)));
    }
    prepared.detach()?;
    match supervisor::status()? {
        status if args.json => {
            let mut report = serde_json::to_value(status)?;
            report["dashboard"] = dashboard.into();
            report["rehearsal"] = rehearsal;
            report["stays_awake"] = holder.is_ok().into();
            console::json(&report)?;
        }
        Some(status) => console::say(format_args!(
            "Supervisor started (pid {}). `loophook status` reports, `loophook down` stops it.\n\
             Log: {}",
            status.record.pid,
            status.log.display()
        )),
        None => {}
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// Its address. The night's work goes on without a dashboard.
    fn start_dashboard(&self) -> Option<String> {
        let started = (!self.no_dashboard).then(|| instance::start(self.port))?;
        started
            .map_err(|error| console::warn(format_args!("{error:#}")))
            .ok()
            .map(|dashboard| dashboard.url())
    }

    /// The flags, over the limits of a night that was cut short, over the defaults.
    fn limits(&self, last: Option<Limits>) -> Limits {
        let last = if self.reset { None } else { last };
        let base = last.unwrap_or_else(|| Limits {
            crew: self.crew.crew(),
            interval: INTERVAL,
            parallel: None,
            budget: None,
            deadline: Timestamp::now() + NIGHT,
            replan: true,
            exit_when_idle: false,
        });
        Limits {
            crew: self.crew.over(base.crew),
            interval: self.interval.unwrap_or(base.interval),
            parallel: self.parallel.map(usize::from).or(base.parallel),
            budget: self.budget.map(|tokens| tokens.0).or(base.budget),
            deadline: self.until.unwrap_or(base.deadline),
            replan: base.replan && !self.no_auto_replan,
            exit_when_idle: self.exit_when_idle,
        }
    }
}

fn show(
    PreparedNight { record, findings, resumed, inherits, .. }: &PreparedNight,
    is_reset: bool,
) -> Result<()> {
    let Limits { crew, parallel, budget, deadline, replan, .. } = &record.limits;
    if *resumed {
        console::say(format_args!(
            "Carrying on from a supervisor that died, {} spent.",
            count(record.used, "token")
        ));
    } else if *inherits && !is_reset {
        console::say("The last provider and limits hold where you gave none; --reset drops them.");
    }
    for repo in plans::listing()? {
        let commands = if repo.trusted { Plan::load(&repo.name)?.commands() } else { Vec::new() };
        console::say(repo.headline() + &trust::listed(&commands));
        let rehearsals = findings.rehearsals.iter().filter(|rehearsal| rehearsal.repo == repo.name);
        rehearsals
            .flat_map(|rehearsal| rehearsal.lines())
            .for_each(|line| console::say(format_args!("  {line}")));
    }
    let may = if crew.bypass {
        "run anything but the human gates".to_owned()
    } else {
        crew.allow
            .iter()
            .fold("edit and run the checks".to_owned(), |may, more| format!("{may}, `{more}`"))
    };
    console::say(format_args!("Provider:   {}, which may {may}", crew.provider));
    console::say(format_args!(
        "At once:    {}",
        parallel.map_or("1 task in each repository".into(), |most| count(most, "task"))
    ));
    console::say(format_args!(
        "Budget:     {}",
        budget.map_or("none; set one with --budget".into(), |most| count(most, "token"))
    ));
    console::say(format_args!("Deadline:   {}", supervisor::local(*deadline)));
    console::say(format_args!("Replanning: {}", if *replan { "on" } else { "off" }));
    Ok(())
}

fn deadline_from_now(text: &str) -> Result<Timestamp, String> {
    deadline(text, Timestamp::now(), TimeZone::system())
}

/// The next time that the clock shows this, a length of time from now, or a date and time.
fn deadline(text: &str, now: Timestamp, zone: TimeZone) -> Result<Timestamp, String> {
    let text = text.trim();
    let today = now.to_zoned_datetime(zone.clone()).date();
    let here = |time: DateTime| zone.to_timestamp(time).ok();
    let on_the_clock = || {
        let packed = text.to_uppercase().replace(' ', "");
        let formats = ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I%p"];
        let time = formats.iter().find_map(|format| Time::strptime(format, &packed).ok())?;
        let days = [today, today + 1.day()];
        days.into_iter().filter_map(|day| here(day.to_datetime(time))).find(|moment| *moment > now)
    };
    // A bare `7` could be an hour of the day, or any length of time.
    let from_now = || {
        if !text.contains(char::is_alphabetic) {
            return None;
        }
        Some(now + text.parse::<Span>().ok()?.0)
    };
    let moment = on_the_clock()
        .or_else(from_now)
        .or_else(|| text.parse().ok())
        .or_else(|| here(text.parse().ok()?));
    match moment {
        Some(moment) if moment > now => Ok(moment),
        Some(_) => Err("that is in the past".into()),
        None => Err("write it as 07:00, 8h or 2030-01-31 07:00".into()),
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::deadline;

    #[test]
    fn a_deadline_is_the_next_such_moment() {
        let read = |text| {
            let now = "2030-01-31T22:00+08:00".parse().unwrap();
            deadline(text, now, TimeZone::fixed(offset(8))).map(|moment| moment.to_string())
        };
        for text in ["07:00", "7:00", "7 am", "9h", "2030-02-01 07:00", "2030-01-31T23:00Z"] {
            assert_eq!(read(text).as_deref(), Ok("2030-01-31T23:00:00Z"), "{text}");
        }
        assert_eq!(read("23:30").as_deref(), Ok("2030-01-31T15:30:00Z"));
        for text in ["7", "25:00", "dawn", "2030-01-01 07:00"] {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
