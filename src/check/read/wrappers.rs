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

/// `text` still has the prefixes that tell tasks and services apart.
pub fn word(text: &str, command: &CheckLine) -> Option<WrapperNews> {
    let ends = both_ends(text);
    let lines: Vec<_> = ends.into_iter().flat_map(str::lines).map(str::trim_end).collect();
    let listed = LINES.iter().find(|(template, _)| lines.iter().any(|line| line.fits(template)));
    (compose(&lines, command))
        .or(listed.map(|(_, word)| *word))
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

/// The tasks that the wanted one depends on run even if no package has the wanted one.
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
    let judged = command.value_of("--exit-code-from");
    let aborts = lines.iter().any(|line| line.contains("Aborting on container exit"))
        || judged.is_some()
        || command.has_word(|word| word == "--abort-on-container-exit");
    let exits = lines.iter().filter_map(|line| line.scan("{} exited with code {n}"));
    let mut exits = exits.filter(|[service, _]| !service.contains(' ')).peekable();
    let [first, _] = *exits.peek()?;
    // Once one has ended, Compose kills the rest, and their codes mean nothing.
    if exits.take(if aborts { 1 } else { usize::MAX }).any(|[_, code]| code != "0") {
        let is_compose = lines.iter().any(|line| line.starts_with("Attaching to "))
            || command.has_word(|word| word.ends_with("compose"));
        return is_compose.then_some(WrapperNews::Failed("a Compose service"));
    }
    let tests = |service: &str| service.contains(judged.unwrap_or("test"));
    let has_spoken =
        |service: &str| lines.iter().any(|line| line.before("|").trim_end() == service);
    let services = lines.iter().filter_map(|line| line.strip_prefix("Attaching to "));
    let is_cut = services.clone().next().is_none();
    let mut others = services.flat_map(|all| all.split(", ")).filter(|service| *service != first);
    (aborts && !tests(first) && (is_cut || others.any(|other| tests(other) || !has_spoken(other))))
        .then_some(WrapperNews::Idle(
            "Compose stopped when another service ended, before the tests had run",
        ))
}
