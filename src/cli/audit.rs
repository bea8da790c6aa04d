//! `loophook audit`: the guard's scan on its own, against a git revision.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::guard::{self, Base, Diff, Watch};
use crate::model::definition::Definition;
use crate::store::skills;
use crate::syntax::text::count;
use crate::sys::console;

/// What is taken for the check where none is given.
const USUAL_CHECKS: [&str; 4] = ["make test", "make check", "just test", "npm test"];

#[derive(clap::Args)]
pub struct Args {
    /// Watch what this loop's checks depend on [default: the tests and their harness]
    name: Option<String>,

    /// The revision to compare the working tree with
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    base: String,

    /// Watch what this command depends on; may be repeated
    #[arg(long, value_name = "CMD")]
    check: Vec<String>,

    /// Exempt these paths; may be repeated
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,

    /// Freeze these paths too; may be repeated
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let (root, definition) = match &args.name {
        Some(name) => {
            let stored = skills::find(&cwd, name)?;
            (stored.root.clone(), stored.load()?.definition)
        }
        None => (skills::project_root(&cwd), Definition::default()),
    };
    let contract = definition.contract();
    let mut commands: Vec<_> = contract.iter().map(|check| check.command.clone()).collect();
    commands.extend(args.check);
    let is_unspecified = commands.is_empty();
    if is_unspecified {
        commands.extend(USUAL_CHECKS.map(String::from));
    }
    let watch = Watch {
        root: &root,
        commands,
        tools: if is_unspecified { guard::every_runner() } else { Vec::new() },
        runs_tests: is_unspecified,
        reported: Vec::new(),
        tests: &[],
        reports: contract.into_iter().filter_map(|check| check.report).collect(),
        protect: &[definition.protect, args.protect].concat(),
        allow: &[definition.allow, args.allow].concat(),
    };
    let findings = Diff::of(&watch, &Base::revision(&watch, &args.base)?, &[], |_| None)?.audit();
    let blocking = findings.iter().filter(|finding| finding.blocking).count();
    if args.json {
        console::json(&json!({ "findings": findings }))?;
    } else {
        for finding in &findings {
            let weight = if finding.blocking { "blocking" } else { "warning" };
            console::say(format_args!(
                "{weight}: {finding} [{}]\n  {}",
                finding.kind, finding.remedy
            ));
        }
        let warnings = count(findings.len() - blocking, "warning");
        let blocking = count(blocking, "blocking finding");
        console::say(format_args!("{blocking} and {warnings} since {}.", args.base));
    }
    Ok(if blocking == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
