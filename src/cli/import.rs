//! `loophook import`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use super::exit;
use super::shape::LoopFlags;
use crate::model::advice;
use crate::model::definition::Definition;
use crate::model::skill::COMMAND_PREFIX;
use crate::setup;
use crate::setup::import::{self, ForeignLoop, ImportDraft};
use crate::store::skills::LoopScope;
use crate::syntax::text;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// A hand-written SKILL.md, or a folder with some below it
    path: PathBuf,

    /// Another name for the loop [default: its folder's]
    #[arg(long)]
    name: Option<String>,

    /// Store it for all your projects, not in this one
    #[arg(long)]
    global: bool,

    /// Replace a loop of the same name
    #[arg(long)]
    force: bool,

    /// Show what would be imported, and write nothing
    #[arg(long)]
    dry_run: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    shape: LoopFlags,
}

#[derive(Serialize)]
struct ImportedLoop {
    name: String,
    source: PathBuf,
    path: PathBuf,
    #[serde(rename = "loop")]
    definition: Definition,
    warnings: Vec<String>,
}

/// One refusal does not keep the other loops of a folder from being imported.
pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let sources = import::sources(&args.path)?;
    let LoopFlags { goal, check, exit_when, .. } = &args.shape;
    let is_for_one =
        args.name.is_some() || goal.is_some() || check.is_some() || exit_when.is_some();
    ensure!(
        sources.len() == 1 || !is_for_one,
        "{} holds {}, and --name, --goal, --check and --exit-when describe one; name its SKILL.md",
        args.path.display(),
        text::count(sources.len(), "loop")
    );
    let mut imported = Vec::new();
    let mut refused = Vec::new();
    for mut source in sources {
        source.name = args.name.clone().unwrap_or(source.name);
        match convert(&source, &args, &cwd) {
            Ok(done) if args.json => imported.push(done),
            Ok(done) => print(&done, &args, &cwd),
            Err(error) => {
                console::error(format_args!("{error:#}"));
                refused.push(json!({"source": source.path, "error": format!("{error:#}")}));
            }
        }
    }
    if args.json {
        console::json(&json!({ "imported": imported, "refused": refused }))?;
    }
    Ok(exit::status(refused.is_empty()))
}

fn convert(source: &ForeignLoop, args: &Args, cwd: &Path) -> Result<ImportedLoop> {
    let ImportDraft { mut converted, tools, notes: mut warnings } =
        source.read(&given_keys(&args.shape))?;
    let scope = if args.global { LoopScope::Global } else { source.scope() };
    let mut store = || {
        args.shape.apply(&mut converted.definition)?;
        if args.dry_run {
            setup::skill::path(&converted.name, scope, cwd)
        } else {
            setup::skill::write(&converted, &tools, scope, cwd, args.force)
        }
    };
    let path = store().with_context(|| source.path.display().to_string())?;
    if !args.dry_run {
        setup::install::share_loops(cwd, scope)?;
    }
    warnings.extend(advice::warnings(&converted.definition));
    warnings.extend(source.shims(cwd).iter().map(|shim| {
        format!("the shim {} has the same name and may run the old loop; delete it", shim.display())
    }));
    let name = converted.name;
    let definition = converted.definition;
    Ok(ImportedLoop { name, source: source.path.clone(), path, definition, warnings })
}

fn given_keys(shape: &LoopFlags) -> Vec<&str> {
    let flags = [
        shape.goal.as_ref().map(|_| "goal"),
        shape.check.as_ref().map(|_| "check_command"),
        shape.exit_when.as_ref().map(|_| "exit_when"),
        shape.max_iterations.map(|_| "max_iterations"),
    ];
    let set = shape.set.iter().filter_map(|assignment| assignment.split('=').next());
    flags.into_iter().flatten().chain(set.map(str::trim)).collect()
}

fn print(imported: &ImportedLoop, args: &Args, cwd: &Path) {
    let ImportedLoop { name, path, definition, warnings, .. } = imported;
    let verb = if args.dry_run { "Would import" } else { "Imported" };
    let path = path.strip_prefix(cwd).unwrap_or(path).display();
    let exit_when = definition.exit_when.as_ref().map_or("exit == 0".into(), ToString::to_string);
    let check = definition.check_command.as_deref().unwrap_or("a contract");
    console::say(format_args!("{verb} /{COMMAND_PREFIX}{name} as {path}"));
    console::say(format_args!("  goal:      {}", text::one_line(&definition.goal)));
    console::say(format_args!("  check:     {}", check.replace('\n', "\n             ")));
    console::say(format_args!("  exit_when: {exit_when}"));
    let passes = text::count(definition.max_iterations, "pass");
    console::say(format_args!("  limits:    {passes}, {}", definition.trigger));
    warnings.iter().for_each(|warning| console::warn(format_args!("{name}: {warning}")));
}
