//! Showing that a check can fail: green, red after a break, green again.
//!
//! All three happen in a copy of the project, so no interruption can leave the break behind.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::check::{self, Setting};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::mix::Mix;
use crate::model::pass::Pass;
use crate::store::proofs;
use crate::syntax::text;
use crate::sys::process::{self, Exit, Tree};
use crate::tree::{Workspace, copy};

const INTERRUPTED: &str = "interrupted; your files were not touched";

/// Proves the loop's checks, telling `report` of each stage. An error says which one went wrong.
pub fn prove(
    definition: &Definition,
    root: &Path,
    breaking: &str,
    mut report: impl FnMut(&str, &Pass),
) -> Result<()> {
    process::catch_interrupts();
    Workspace::fits(root)?;
    let fresh_copy = || Workspace::copy(root, &process::interrupted)?.context(INTERRUPTED);
    let mut stage = |name: &str, workspace: &Workspace| {
        run_checks(definition, workspace).inspect(|pass| report(name, pass))
    };

    let mut workspace = fresh_copy()?;
    let before = stage("before the break", &workspace)?;
    let shown = before.checks.iter().filter(|check| !check.hidden);
    ensure!(
        before.outcome == Outcome::Pass,
        "the check must be green before it can be broken; make it pass first. If it passes here, it \
         needs something outside {}, of which it got a copy\n{}",
        root.display(),
        shown.map(|check| &*check.reading.excerpt).collect::<String>().trim_end(),
    );

    workspace.lay(&Mix::new())?;
    copy::await_next_second();
    damage(breaking, &workspace, definition)?;
    // Nothing tells a stray break from a person at work, so what has changed is only named.
    let touched = workspace.changed_in_original()?;
    let meanwhile = match touched.is_empty() {
        true => String::new(),
        false => format!(
            ". Meanwhile the real {} changed, and was left so; if the break did that, undo it and \
             use paths relative to the project",
            text::some_of(&touched, 5)
        ),
    };
    match stage("after the break", &workspace)?.outcome {
        Outcome::Fail => {}
        Outcome::Pass => bail!(
            "the break went unnoticed: it changed nothing, or the check does not measure what it \
             changed{meanwhile}"
        ),
        other => bail!(
            "the break left the check {other}, not red; break the code that it should measure{meanwhile}"
        ),
    }

    // The break may have reached dependencies too, which only a new copy brings back.
    drop(workspace);
    ensure!(
        stage("after the undo", &fresh_copy()?)?.outcome == Outcome::Pass,
        "the check stayed red: it is flaky, or the break reached outside the project{meanwhile}"
    );
    let when = format!("by loophook prove on {}", jiff::ZonedDateTime::now().date());
    proofs::record(root, definition, &when)
}

fn damage(command: &str, workspace: &Workspace, definition: &Definition) -> Result<()> {
    let mut said = Vec::new();
    let keep = process::keep_first(1000, &mut said);
    let mut command = process::bash(&workspace.command(command), workspace.root());
    command.envs(workspace.env(&[]));
    match Tree::spawn(command)?.wait(definition.timeout.0, keep, || false)? {
        Exit::Code(0) => Ok(()),
        Exit::Code(code) => bail!(
            "the break failed with exit {code}: {}",
            text::one_line(&String::from_utf8_lossy(&said))
        ),
        Exit::TimedOut => bail!("the break did not end within {}", definition.timeout),
        Exit::Cancelled => bail!(INTERRUPTED),
    }
}

fn run_checks(definition: &Definition, workspace: &Workspace) -> Result<Pass> {
    let mut contract = definition.contract();
    for check in &mut contract {
        check.command = workspace.command(&check.command);
    }
    let setting = Setting { env: &workspace.env(&[]), ..Setting::at(workspace.root()) };
    check::run_once(&contract, &setting)?.context(INTERRUPTED)
}
