//! The errors of clippy and of the compiler under it. Warnings are not findings unless denied.

use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "clippy",
    kind: ToolKind::Lint,
    is_steered: false,
    commands: &["cargo clippy"],
    marks: &["error: could not compile", "error[E", "error: aborting due to"],
    read,
    short_name: |name| name,
};

const COMPILER: ToolReader = ToolReader { name: "rustc", ..TOOL };

fn read(log: &Log, runs: &mut ToolRuns) {
    let is_clippy = log.named || log.text.contains("rust-clippy");
    let (mut seen, mut printed) = (0, None);
    // An output that was cut may begin in the middle of an error.
    let mut in_error = log.text.trim_start().starts_with_any(&["= ", "|", "--> "])
        && log.text.contains("error: could not compile");
    let mut last = None;
    for line in log.lines() {
        let points_at_code =
            || log.below(line).next().is_some_and(|next| next.trim_start().starts_with("--> "));
        if line.starts_with_any(&["error: could not compile", "error: aborting due to"]) {
            printed = printed.max(Some(line.total_of(&["previous"]).max(1)));
            runs.current(line);
            (in_error, last) = (false, Some(line));
        } else if line.starts_with("error") && points_at_code()
            || line.fits("{}.rs:{n}:{n}: error{}")
        {
            let run = runs.current(line);
            run.quote(line);
            run.build_error |= line.contains("error[E");
            (in_error, last, seen) = (true, Some(line), seen + 1);
        } else if line.is_empty() || line.starts_with("warning") {
            in_error = false;
        } else if in_error {
            let run = runs.current(line);
            // The label under the code holds the types or values in question.
            match line.rsplit_once("^ ") {
                Some((_, label)) => run.fingerprint.add(label),
                None if line.trim_start().starts_with("--> ") => run.fingerprint.add(line),
                None => {}
            }
            run.show(line);
            if let Some(rule) = rule(line)
                && is_clippy
            {
                run.fail(rule.after_last("::").replace('-', "_"));
            }
        }
    }
    let Some(last) = last else { return };
    // A library and its tests report the same errors twice, so the totals are not added up.
    let run = runs.finish(last, Counts::findings(printed.unwrap_or_default().max(seen)));
    if run.build_error || run.failing.is_empty() && (seen > 0 || !is_clippy) {
        run.did_not_build();
    }
    if !is_clippy {
        run.tool = &COMPILER;
    }
}

fn rule(line: &str) -> Option<&str> {
    let forms = ["{}/index.html#{}", "{}= note: `-D {}` implied{}", "{}= note: `#[deny({})]`{}"];
    forms.iter().find_map(|form| line.scan(form)).map(|[_, rule]| rule)
}
