//! The TypeScript compiler, plain or pretty. A syntax error hides all other findings.

use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "tsc",
    kind: ToolKind::Lint,
    is_steered: false,
    commands: &["tsc", "vue-tsc"],
    marks: &["error TS", " error in ", " errors in ", "Errors  Files"],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut found = 0;
    let mut last = None;
    let mut in_error = false;
    for line in log.lines() {
        if let Some([_, code]) = line.scan("{}error TS{n}: {}")
            && line.indent() == 0
        {
            let run = runs.current(line);
            match code.number() {
                18002 | 18003 => {
                    run.empty = true;
                    continue;
                }
                // These are syntax errors. The checker reports 1149 and 1192, and goes on after them.
                1001..=1148 | 1150..=1191 | 1193..=1199 => run.did_not_build(),
                // A module that is not there may be the environment's fault.
                2307 | 2882 => {}
                _ => run.fail(format!("TS{code}")),
            }
            run.quote(line);
            (found, last, in_error) = (found + 1, Some(line), true);
        } else if in_error && line.starts_with("  ") {
            runs.current(line).quote(line);
        } else if line.fits("Found {n} error{}")
            && (last.is_some() || log.named || is_own_total(line))
        {
            runs.finish(line, Counts::findings(line.total_of(&["error"])));
            (found, last) = (0, None);
        } else if line == "Errors  Files" || log.named && line.trim_start().fits("{n}  {}.ts{}:{n}")
        {
            runs.latest(line).fault.get_or_insert("tsc found errors");
        } else {
            in_error = false;
        }
    }
    if let Some(line) = last {
        runs.finish(line, Counts::findings(found)).tallied = true;
    }
}

/// The forms of the total that no other tool prints.
fn is_own_total(line: &str) -> bool {
    let forms = [
        "Found 1 error in {}:{n}",
        "Found {n} errors in the same file, {}",
        "Found {n} errors in {n} files.",
    ];
    forms.iter().any(|form| line.fits(form))
}
