//! Biome. Warnings are findings only under `--error-on-warnings`.

use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "biome",
    kind: ToolKind::Lint,
    is_steered: false,
    commands: &["biome lint", "biome check", "biome ci", "biome format"],
    marks: &["No fixes applied.", "s. Fixed ", " were emitted while "],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let warnings_fail = log.text.contains("Some warnings were emitted");
    let counted: &[&str] = if warnings_fail { &["error", "warning"] } else { &["error"] };
    let mut in_finding = false;
    for line in log.lines() {
        if let Some([_, category]) = line.scan("{} {} {}━━━")
            && line.indent() == 0
        {
            let message = log.below(line).nth(1).unwrap_or_default().trim_start();
            in_finding =
                message.starts_with(['×', '✖']) || warnings_fail && message.starts_with(['!', '⚠']);
            if in_finding && !category.starts_with("fs/") {
                let run = runs.current(line);
                if category == "parse" {
                    run.did_not_build()
                } else {
                    run.fail(category.after_last("/"))
                }
                run.quote(line.trim_end_matches('━'));
                run.quote(message);
            }
        } else if let Some([files]) = line.scan("Checked {n} file{} in {n}{}s. {}") {
            let totals = log.below(line).take_while(|next| next.starts_with("Found "));
            match totals.map(|total| total.total_of(counted)).sum() {
                _ if files == "0" => runs.close(line).empty = true,
                0 => _ = runs.close(line),
                found => _ = runs.finish(line, Counts::findings(found)),
            }
            in_finding = false;
        } else if line.fits("Found {n} error{}.") && log.named && log.above(line).next().is_none() {
            runs.finish(line, Counts::findings(line.total_of(counted)));
        } else if line.contains(" were emitted while ") && !runs.latest(line).empty {
            runs.latest(line).fault.get_or_insert("biome found errors");
        } else if in_finding && runs.is_open() {
            runs.current(line).show(line);
        }
    }
}
