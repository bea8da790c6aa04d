//! `loophook uninstall`.

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

pub use super::install::Args;
use crate::engine::select;
use crate::setup::install;
use crate::setup::target::{Audience, Target};
use crate::sys::console;

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    // The global install goes only when it is named.
    let reach = match (args.reach(), &args.project_installs(&cwd)[..]) {
        (Some(reach), _) | (None, &[reach]) => reach,
        (None, []) => Audience::Project,
        (None, _) => bail!("this project has two installs; choose one with --project or --local"),
    };
    let target = Target::new(args.host, reach, &cwd)?;
    ensure!(
        target.reach == reach,
        "the install in your home folder is for all your projects; take it back with --global"
    );
    let plan = install::uninstall(&target)?;
    args.carry_out(&plan, &cwd)?;
    let folder = target.folder.display();
    if plan.writes().next().is_none() {
        args.say(format!("There is no {} install in {folder}.", target.flags()));
    } else if !args.is_dry_run() {
        args.say(format!("Uninstalled from {folder}. Your own loops and past runs stay."));
    }
    for other in install::present(&cwd).iter().filter(|&other| *other != target) {
        args.say(format!("Still installed with {} in {}.", other.flags(), other.folder.display()));
    }
    for run in select::in_project(&cwd)?.filter(|run| run.record.state.is_live()) {
        console::warn(format_args!("run {} is still live; `loophook disarm` ends it", run.id()));
    }
    Ok(ExitCode::SUCCESS)
}
