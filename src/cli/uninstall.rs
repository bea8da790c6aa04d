//! `loophook uninstall`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};

pub use super::install::Args;
use crate::setup::install;
use crate::setup::target::{Reach, Target};

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let target = Target::new(args.reach().map_or_else(|| only_install(&cwd), Ok)?, &cwd)?;
    let plan = install::uninstall(&target)?;
    args.carry_out(&plan, &cwd)?;
    let folder = target.folder.display();
    if plan.writes().next().is_none() {
        args.say(format!("There is no --{} install in {folder}.", target.reach));
    } else if !args.is_dry_run() {
        args.say(format!("Uninstalled from {folder}. Your own loops and past runs stay."));
    }
    for other in Target::all(&cwd).iter().filter(|&t| *t != target && install::is_present(t)) {
        args.say(format!("Still installed with --{} in {}.", other.reach, other.folder.display()));
    }
    Ok(ExitCode::SUCCESS)
}

/// The project's one install. The global one goes only when it is named.
fn only_install(cwd: &Path) -> Result<Reach> {
    let present = Target::all(cwd).into_iter().filter(install::is_present).map(|t| t.reach);
    match present.filter(|&reach| reach != Reach::Global).collect::<Vec<_>>()[..] {
        [] => Ok(Reach::Project),
        [only] => Ok(only),
        _ => bail!("this project has two installs; choose one with --project or --local"),
    }
}
