//! mypy. Notes are shown with their errors, but are not findings.

use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "mypy",
    kind: ToolKind::Lint,
    is_steered: false,
    commands: &["mypy", "dmypy"],
    marks: &[" source file", "prevented further checking", "There are no .py[i] files"],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    for line in log.lines() {
        if line.fits("{}.py{}:{n}: error: {}") {
            let run = runs.current(line);
            run.quote(line);
            // `--pretty` wraps a message, so its code may stand on a later line.
            let wrapped = log
                .below(line)
                .take(5)
                .take_while(|next| !next.contains(".py") && next.indent() == 0);
            let mut message = [line].into_iter().chain(wrapped);
            match message
                .find_map(|part| part.strip_suffix(']')?.rsplit_once('['))
                .map(|(_, code)| code)
                .filter(|code| code.bytes().all(|b| b.is_ascii_lowercase() || b == b'-'))
            {
                Some("syntax") => run.did_not_build(),
                // A module that is not there may be the environment's fault.
                Some("import-not-found" | "import") | None => {
                    run.fault = run.fault.or(Some("mypy found errors"))
                }
                Some(code) => run.fail(code),
            }
        } else if line.fits("{}.py{}:{n}: note: {}") && runs.is_open() {
            runs.current(line).show(line);
        } else if line.fits("Found {n} error{} in {n} file{} ({})") {
            let run = runs.finish(line, Counts::findings(line.total_of(&["error"])));
            if line.contains("prevented further checking") {
                run.did_not_build();
            }
        } else if line.fits("Success: no issues found in {n} source file{}") {
            runs.close(line);
        } else if line.starts_with("There are no .py[i] files") {
            runs.close(line).empty = true;
        }
    }
}
