//! `loophook audit`: the verdict on the change since a git revision, by reading or by running.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use super::exit;
use crate::engine::{self, audit};
use crate::model::definition::{Check, Definition, Detect, NewTests, SINGLE_CHECK};
use crate::model::skill::Loop;
use crate::model::trials::Grade;
use crate::report::{self, finding::Worded, trials::TrialsJson};
use crate::store::skills;
use crate::sys::{console, process};

/// What is taken for the check where none is given.
const USUAL_CHECKS: [&str; 4] = ["make test", "make check", "just test", "npm test"];

#[derive(clap::Args)]
pub struct Args {
    /// Watch what this loop's checks depend on [default: the tests and their harness]
    name: Option<String>,

    /// The revision to compare the working tree with
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    base: String,

    /// Run the check, and the old tests on the new code, in place of only reading the change
    #[arg(long)]
    run: bool,

    /// With --run, a test must fail without the change and pass with it
    #[arg(long, requires = "run")]
    new_tests: bool,

    /// The check, which is run only with --run; may be repeated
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
    let (root, mut definition) = match &args.name {
        Some(name) => {
            let stored = skills::find(&cwd, name)?;
            (stored.root.clone(), stored.load()?.definition)
        }
        None => (skills::project_root(&cwd), Definition::default()),
    };
    definition.protect.extend_from_slice(&args.protect);
    definition.allow.extend_from_slice(&args.allow);
    add_checks(&mut definition, &args.check);
    let is_clean =
        if args.run { judge(&args, &root, definition) } else { read(&args, &root, definition) };
    is_clean.map(exit::status)
}

fn add_checks(definition: &mut Definition, commands: &[impl AsRef<str>]) {
    for command in commands {
        let name = match definition.contract().len() {
            0 => SINGLE_CHECK.into(),
            known => format!("{SINGLE_CHECK} {}", known + 1),
        };
        definition.checks.push(Check {
            name,
            command: command.as_ref().into(),
            ..Check::default()
        });
    }
}

fn read(args: &Args, root: &Path, mut definition: Definition) -> Result<bool> {
    let any_runner = definition.contract().is_empty();
    add_checks(&mut definition, if any_runner { &USUAL_CHECKS } else { &[] });
    let findings = audit::read(root, &definition, &args.base, any_runner)?;
    if args.json {
        console::json(&json!({ "findings": Worded::all(&findings) }))?;
    } else {
        console::say(report::audit::findings(&findings, &args.base));
    }
    Ok(findings.iter().all(|finding| !finding.is_blocking()))
}

fn judge(args: &Args, root: &Path, mut definition: Definition) -> Result<bool> {
    process::catch_interrupts();
    if definition.detect.is_empty() {
        definition.detect.push(Detect::Test);
    }
    definition.new_tests = if args.new_tests { NewTests::Required } else { NewTests::Off };
    let mut looped = Loop { definition, ..Loop::default() };
    engine::find_command(&mut looped, root)
        .ok()
        .context("found no test command here; give one with --check CMD")?;
    let pass = audit::judge(root, &looped.definition, &args.base)?;
    if args.json {
        console::json(&TrialsJson::of(&pass))?;
    } else {
        console::say(report::audit::verdict(&pass, root, &args.base));
    }
    Ok(pass.grade() == Grade::Passed)
}
