//! `loophook restore`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::which::AnyRun;
use crate::deliver::lone_run;
use crate::engine::restore::{Restored, restore};
use crate::syntax::text;
use crate::sys::console;
use crate::tree::snapshot::Restoration;

#[derive(clap::Args)]
pub struct Args {
    /// The pass to bring back; 0 is the baseline [default: the best]
    #[arg(long, value_name = "N")]
    pass: Option<u32>,

    #[command(flatten)]
    which: AnyRun,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = args.which.open_here()?;
    lone_run::require_files(&run)?;
    let (pass, Restored { files, entangled, saved, .. }) = restore(&run, args.pass, args.dry_run)?;
    let Restoration { written, deleted, not_kept } = files;
    let root = &run.record.arming.root;
    if args.json {
        console::json(&json!({
            "pass": pass, "root": root, "paths": written, "deleted": deleted, "not_kept": not_kept,
            "entangled": entangled, "saved": saved,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }
    let place = if std::env::current_dir()?.starts_with(root) {
        String::new()
    } else {
        format!(" in {}", root.display())
    };
    let (news, [restored, removed]) = if args.dry_run {
        (
            format!("This is a dry run of going back{place} to"),
            ["To restore", "To delete, unless ignored"],
        )
    } else {
        (format!("The files{place} are those of"), ["Restored", "Deleted"])
    };
    console::say(format_args!("{news} pass {pass}."));
    for (verb, paths) in [
        (restored, written),
        (removed, deleted),
        ("Too large to have been kept", not_kept),
        ("Not put back, since someone else changed the same lines", entangled),
    ] {
        if !paths.is_empty() {
            console::say(format_args!("{verb}: {}", text::some_of(&paths, 20)));
        }
    }
    if let Some(saved) = saved {
        console::say(format_args!("What was there before is saved in {}", saved.display()));
    }
    Ok(ExitCode::SUCCESS)
}
