//! Showing that a check can fail: green, red after a break, green again.
//!
//! All three happen in a confined copy of the project, so neither the break nor the broken code can
//! reach the user's files, and no interruption can leave the break behind.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::check::Setting;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::mix::Mix;
use crate::model::pass::Pass;
use crate::store::proofs;
use crate::syntax::text;
use crate::sys::process::{self, Exit};
use crate::tree::{Workspace, copy};
use crate::trials::{ConfinedCopy, Contents};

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
    let contract = definition.contract();
    let setting = Setting { cancelled: &process::interrupted, ..Setting::at(root) };
    let fresh_copy = || ConfinedCopy::new(definition, &setting)?.context(INTERRUPTED);
    let mut stage = |name: &str, copy: &mut ConfinedCopy| {
        let checked = copy.run(&contract, &setting, None, None)?.context(INTERRUPTED)?;
        let pass = Pass::of(checked.into_iter().map(|check| check.result).collect());
        report(name, &pass);
        anyhow::Ok(pass)
    };

    let mut copy = fresh_copy()?;
    let before = stage("before the break", &mut copy)?;
    let shown = before.checks.iter().filter(|check| !check.hidden);
    ensure!(
        before.outcome == Outcome::Pass,
        "the check must be green before it can be broken; make it pass first. If it passes here, it \
         needs something outside {}, of which it got a copy. {}\n{}",
        root.display(),
        copy.advice(),
        shown.map(|check| &*check.reading.excerpt).collect::<String>().trim_end(),
    );

    let noticed = apply_break(breaking, &mut copy, definition)
        .and_then(|()| stage("after the break", &mut copy))
        .and_then(|after| demand_red(&after, &copy));
    if let Err(error) = noticed {
        copy.close(&contract, &|| false)?;
        return Err(error);
    }

    // The break may have reached dependencies too, which only a new copy brings back.
    drop(copy);
    let mut copy = fresh_copy()?;
    ensure!(
        stage("after the undo", &mut copy)?.outcome == Outcome::Pass,
        "the check stayed red: it is flaky, or the break reached outside the project"
    );
    let when = format!("by loophook prove on {}", jiff::ZonedDateTime::now().date());
    proofs::record(root, definition, &when)
}

fn apply_break(line: &str, copy: &mut ConfinedCopy, definition: &Definition) -> Result<()> {
    copy.lay(&Mix::new(), Contents::Present)?;
    copy::await_next_second();
    let mut said = Vec::new();
    let keep = process::keep_first(1000, &mut said);
    match copy.start(line)?.wait(definition.timeout.0, keep, || false)? {
        Exit::Code(0) => Ok(()),
        Exit::Code(code) => bail!(
            "the break failed with exit {code}: {}",
            text::one_line(&String::from_utf8_lossy(&said))
        ),
        Exit::TimedOut => bail!("the break did not end within {}", definition.timeout),
        Exit::Cancelled => bail!(INTERRUPTED),
    }
}

fn demand_red(after: &Pass, copy: &ConfinedCopy) -> Result<()> {
    let complaint = match after.outcome {
        Outcome::Fail => return Ok(()),
        Outcome::Pass => "the break went unnoticed: it changed nothing, or the check does not \
            measure what it changed"
            .to_owned(),
        other => format!(
            "the break left the check {other}, not red; break the code that it should measure"
        ),
    };
    // Where writes are not confined, the break may have found the real files. So may a person at
    // work, and we cannot tell which, so the changed files are only named.
    let touched = copy.changed_in_original()?;
    ensure!(!touched.is_empty(), complaint);
    bail!(
        "{complaint}. Meanwhile the real {} changed, and was left so; if the break did that, undo \
         it and use paths relative to the project",
        text::some_of(&touched, 5)
    )
}
