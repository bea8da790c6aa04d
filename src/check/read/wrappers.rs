//! What the programs that run other programs say: make, npm, tox, nox, turbo, Nx and Compose.
//!
//! They count no tests, but they know when a step failed and when none was run.

use crate::runners::reader::command::CheckLine;
use crate::runners::reader::scan::{Scan, both_ends};

#[derive(Clone, Copy)]
pub enum WrapperNews {
    /// This program says that a step failed.
    Failed(&'static str),
    /// Why nothing was verified, unless a runner shows that tests passed.
    Idle(&'static str),
}

/// The first that fits any line applies.
const LINES: &[(&str, WrapperNews)] = &[
    ("  {}: FAIL code {}", WrapperNews::Failed("tox")),
    ("ERROR:   {}: commands failed", WrapperNews::Failed("tox")),
    ("nox > Session {} failed{}", WrapperNews::Failed("nox")),
    (" ERROR  run failed: {}", WrapperNews::Failed("turbo")),
    ("Failed:    {}#{}", WrapperNews::Failed("turbo")),
    ("{}NX {}Running target{} failed", WrapperNews::Failed("Nx")),
    ("  {}: SKIP ({} seconds)", WrapperNews::Idle("tox skipped an environment, and no test ran")),
    (
        "SKIPPED:  {}: InterpreterNotFound{}",
        WrapperNews::Idle("tox skipped an environment, and no test ran"),
    ),
    ("  evaluation failed :( ({})", WrapperNews::Failed("tox")),
    ("nox > Session {} skipped{}", WrapperNews::Idle("nox skipped a session, and no test ran")),
    ("Cached:    0 cached, 0 total", WrapperNews::Idle("turbo ran no task")),
    ("{}NX {}No tasks were run", WrapperNews::Idle("Nx ran no task")),
    ("No projects matched the filters{}", WrapperNews::Idle("pnpm's filter matches no package")),
    ("None of the {}packages has a {} script", WrapperNews::Idle("no package has that script")),
];

/// What a wrapper says of the whole check. `text` must still have the prefixes that tell tasks and
/// services apart.
pub fn news(text: &str, command: &CheckLine) -> Option<WrapperNews> {
    let ends = both_ends(text);
    let lines: Vec<_> = ends.into_iter().flat_map(str::lines).map(str::trim_end).collect();
    let listed = LINES.iter().find(|(template, _)| lines.iter().any(|line| line.fits(template)));
    compose(&lines, command)
        .or(listed.map(|(_, news)| *news))
        .or_else(|| make(text.trim(), command))
        .or_else(|| package_manager(&lines, command))
        .or_else(|| tox(&lines))
        .or_else(|| turbo(&lines))
        .or_else(|| command.why_idle().map(WrapperNews::Idle))
}

fn make(text: &str, command: &CheckLine) -> Option<WrapperNews> {
    if text.after_last("\n").starts_with("make: *** ") && command.calls(&["make"]) {
        return Some(WrapperNews::Failed("make"));
    }
    let forms = ["make: {} is up to date.", "make: Nothing to be done for {}"];
    let [target] = forms.iter().find_map(|form| text.scan(form))?;
    let idle = WrapperNews::Idle("make ran nothing; the target may need to be .PHONY");
    target.contains_any(&["test", "check", "lint"]).then_some(idle)
}

fn package_manager(lines: &[&str], command: &CheckLine) -> Option<WrapperNews> {
    let last = lines.iter().rfind(|line| !line.is_empty())?.trim_start();
    if last.starts_with_any(&["npm error ", "npm ERR! ", "ELIFECYCLE", "error Command failed"]) {
        return Some(WrapperNews::Failed("a package script"));
    }
    let is_only_scope = lines.len() == 1 && last.fits("Scope: {} workspace projects");
    (is_only_scope && !command.masks_exit && command.has_word(|word| word.starts_with("test")))
        .then_some(WrapperNews::Idle("no package has that script"))
}

/// An environment's time has a `cmd[…]` part if it ran a command.
fn tox(lines: &[&str]) -> Option<WrapperNews> {
    let end = lines.iter().rposition(|line| line.starts_with("  congratulations :) ("))?;
    let mut results =
        lines[..end].iter().filter(|line| line.fits("  {}: OK ({} seconds)")).peekable();
    let is_idle = results.peek().is_some() && results.all(|line| !line.contains("cmd["));
    is_idle.then_some(WrapperNews::Idle("tox ran no command"))
}

/// turbo runs the tasks that `test` depends on, such as `build`, and exits 0, even if no package
/// has a `test` task.
fn turbo(lines: &[&str]) -> Option<WrapperNews> {
    let [wanted] =
        lines.iter().find_map(|line| line.trim().scan("• Running {} in {n} package{}"))?;
    let ran: Vec<_> = lines.iter().filter_map(|line| line.scan::<2>("{}:{}: cache {}")).collect();
    let is_wanted =
        |[_, task]: &[&str; 2]| wanted.split(", ").any(|name| name.after_last("#") == *task);
    (!ran.is_empty() && !ran.iter().any(is_wanted))
        .then_some(WrapperNews::Idle("turbo ran only the tasks that the wanted one depends on"))
}

/// `docker compose up` exits 0 whatever its services do, or with the code of the first to end.
fn compose(lines: &[&str], command: &CheckLine) -> Option<WrapperNews> {
    let exits = lines.iter().filter_map(|line| line.scan("{} exited with code {n}"));
    let mut exits: Vec<[&str; 2]> = exits.filter(|[service, _]| !service.contains(' ')).collect();
    let [first_to_end, _] = *exits.first()?;

    let judged_service = command.value_of("--exit-code-from");
    let stops_at_first_exit = judged_service.is_some()
        || lines.iter().any(|line| line.contains("Aborting on container exit"))
        || command.has_word(|word| word == "--abort-on-container-exit");
    if stops_at_first_exit {
        // Compose kills the other services, so their exit codes mean nothing.
        exits.truncate(1);
    }
    let attached = lines.iter().filter_map(|line| line.strip_prefix("Attaching to "));
    let services: Vec<_> = attached.flat_map(|names| names.split(", ")).collect();
    if exits.iter().any(|[_, code]| *code != "0") {
        let is_compose = !services.is_empty() || command.has_word(|word| word.ends_with("compose"));
        return is_compose.then_some(WrapperNews::Failed("a Compose service"));
    }

    let runs_tests = |service: &str| service.contains(judged_service.unwrap_or("test"));
    if !stops_at_first_exit || runs_tests(first_to_end) {
        return None;
    }
    let has_printed =
        |service: &str| lines.iter().any(|line| line.before("|").trim_end() == service);
    let mut others = services.iter().filter(|service| **service != first_to_end);
    // With the start of the output cut off, we cannot tell which other services there were.
    if services.is_empty() || others.any(|other| runs_tests(other) || !has_printed(other)) {
        let why = "Compose stopped when another service ended, before the tests had run";
        return Some(WrapperNews::Idle(why));
    }
    None
}
