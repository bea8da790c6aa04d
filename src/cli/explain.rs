//! `loophook explain`: the reading that a loop would give some output, and why.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::check::read::{self, CheckOutput};
use crate::model::evidence::{Outcome, Reading};
use crate::syntax::text::some_of;
use crate::sys::console;
use crate::sys::files::TextFile;

const MOST_MEGABYTES: u64 = 32;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  pytest > out.txt 2>&1; \
    loophook explain --command pytest --exit-code $? < out.txt")]
pub struct Args {
    /// The command that printed the output; it is not run
    #[arg(long, value_name = "CMD", default_value = "", hide_default_value = true)]
    command: String,
    /// Its exit code
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    exit_code: i32,
    /// A JUnit XML file that it wrote; may be repeated
    #[arg(long, value_name = "FILE")]
    report: Vec<PathBuf>,
    /// The project, to tell its own missing modules from missing dependencies
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reports = args.report.iter().map(|path| Ok(TextFile::read(path)?.text));
    let reports = reports.collect::<Result<Vec<_>>>()?;
    let is_typed = io::stdin().is_terminal();
    ensure!(
        !is_typed || !reports.is_empty(),
        "give the output on standard input, as in `loophook explain --command pytest < out.txt`"
    );
    let bytes = if is_typed { Vec::new() } else { standard_input()? };
    let explanation = read::explain(&CheckOutput {
        command: &args.command,
        exit: args.exit_code,
        text: &String::from_utf8_lossy(&bytes),
        root: args.root.as_deref(),
        reports: &reports,
    });
    if args.json {
        console::json(&explanation.to_json())?;
    } else {
        describe(&explanation.reading);
    }
    Ok(ExitCode::SUCCESS)
}

fn standard_input() -> Result<Vec<u8>> {
    let limit = MOST_MEGABYTES << 20;
    let mut bytes = Vec::new();
    io::stdin().take(limit + 1).read_to_end(&mut bytes).context("cannot read standard input")?;
    ensure!(
        bytes.len() as u64 <= limit,
        "the output is over {MOST_MEGABYTES} MB; give a part of it"
    );
    Ok(bytes)
}

fn describe(reading: &Reading) {
    let row = |label: &str, value: &str| {
        if !value.is_empty() {
            console::say(format_args!("  {label:<12} {value}"));
        }
    };
    let failed = if reading.runs_tests { "failed" } else { "found" };
    let counts =
        [(reading.passed, "passed"), (reading.failed, failed), (reading.skipped, "skipped")];
    let counts = counts.iter().filter_map(|(count, label)| Some(format!("{} {label}", (*count)?)));

    console::say(format_args!("{}: {}", reading.outcome, reading.why));
    if reading.tools.is_empty() {
        row("tool", "not recognised, so a loop would judge by `exit_when` alone");
    }
    row("tool", &reading.tools.join(", "));
    row("counts", &counts.collect::<Vec<_>>().join(", "));
    row("failing", &some_of(&reading.failing, 10));
    row("fingerprint", &reading.fingerprint);
    if reading.outcome != Outcome::Pass && !reading.excerpt.is_empty() {
        console::say(format_args!("\n{}", reading.excerpt));
    }
}
