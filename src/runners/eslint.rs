//! ESLint's default formatter. Warnings are findings only past `--max-warnings`.

use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "eslint",
    kind: ToolKind::Lint,
    is_steered: false,
    commands: &["eslint"],
    marks: &[" problem (", " problems (", "  error  ", "too many warnings", "\nESLint: "],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let warnings_fail = log.text.contains("ESLint found too many warnings");
    let mut file = None;
    let mut ignored = 0;
    for line in log.lines() {
        if let Some([_, _, rest]) = line.trim_start().scan("{n}:{n}  {}") {
            let (severity, message) = rest.trim_start().split_once(' ').unwrap_or_default();
            if message.trim_start().starts_with("File ignored ") {
                ignored += 1;
            } else if severity == "error" || severity == "warning" && warnings_fail {
                let run = runs.current(line);
                file.take().into_iter().for_each(|file| run.quote(file));
                run.quote(line);
                match message.trim_start().rsplit_once("  ") {
                    _ if message.contains("Parsing error:") => run.did_not_build(),
                    Some((_, rule)) => run.fail(rule),
                    None => {}
                }
            }
        } else if line.fits("✖ {n} problem{} ({n} error{}, {n} warning{})") {
            let counted: &[&str] = if warnings_fail { &["problem"] } else { &["error"] };
            let run = runs.finish(line, Counts::findings(line.total_of(counted)));
            // A file that passes prints nothing, so the command has to say what else was checked.
            run.empty = ignored > 0
                && log.command.arguments_of("eslint") == Some(std::mem::take(&mut ignored));
        } else if line.fits("No files matching the pattern {}")
            || line.contains("all of the files matching the glob pattern")
        {
            let run = runs.current(line);
            (run.empty, run.fault) = (true, None);
        } else if line.fits("ESLint: {n}.{}") {
            runs.current(line).fault = Some("eslint could not run");
        } else if line.indent() == 0 && !line.is_empty() {
            file = Some(line);
        }
    }
}
