//! Perl's `prove`. Without `-v` it counts a skipped test as passed.

use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::tap;

pub const TOOL: ToolReader = ToolReader {
    name: "prove",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &["prove"],
    marks: &["\nFiles=", "\nResult: ", "(Wstat: ", "  Failed test"],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    if !log.named && !log.text.contains(" wallclock secs") {
        return;
    }
    let mut failed = 0;
    let mut in_failure = false;
    for line in log.lines() {
        let text = line.trim_start();
        if let Some([_, total]) = line.scan("Files={n}, Tests={n},{}") {
            let run = runs.current(line);
            run.counts = Counts::out_of(
                total.number(),
                std::mem::take(&mut failed),
                run.skipping.len() as u64,
            );
            runs.close(line);
        } else if line == "Result: FAIL" {
            runs.latest(line).fault = Some("a test file failed");
        } else if let Some([file, _, _, count]) = line.scan("{} (Wstat: {} Tests: {n} Failed: {n})")
        {
            failed += count.number();
            let run = runs.current(line);
            if run.failing.is_empty() && count.number() > 0 {
                run.fail(file.trim());
            }
        } else if text.starts_with("#   Failed test") {
            let run = runs.current(line);
            if let Some([name]) = text.scan("#   Failed test '{}'") {
                run.fail(name);
            }
            run.quote(line);
            in_failure = true;
        } else if in_failure && text.starts_with('#') {
            runs.current(line).quote(line);
        } else {
            in_failure = false;
            match tap::point(line) {
                Some((_, status, title)) if runs.is_open() => {
                    runs.current(line).record(status, title)
                }
                _ if line.contains(" ..") && line.before(" ").contains('.') => {
                    _ = runs.current(line)
                }
                _ => {}
            }
        }
    }
}
