//! `loophook task`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::model::text;
use crate::store::{lists, skills};
use crate::sys::console;
use crate::tasks::loop_md::{FILE_NAME, Item, LoopMd, Section};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,

    /// The list [default: the live run's, else the nearest LOOP.md]
    #[arg(long, global = true, value_name = "PATH")]
    file: Option<PathBuf>,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Show what is open, done and blocked
    List,
    /// Add an item to Open
    Add {
        #[arg(required = true)]
        text: Vec<String>,
        /// The command that proves this item [default: the loop's check]
        #[arg(long, value_name = "CMD")]
        check: Option<String>,
    },
    /// Show the first open item
    Next,
    /// Move an item to Blocked, with the question that a person must answer
    Block {
        /// The item's id, or words that only it has
        item: String,
        #[arg(required = true)]
        question: Vec<String>,
    },
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let path = args.file.unwrap_or_else(|| nearest(&cwd));
    let lock = lists::lock_path(&path)?;
    match args.verb {
        Verb::List => list(&LoopMd::read(&path)?, args.json)?,
        Verb::Next => console::say(
            LoopMd::read(&path)?
                .items(Section::Open)
                .first()
                .map_or("Nothing is open.".into(), |item| line(item)),
        ),
        Verb::Add { text, check } => {
            let item = Item::new(&text.join(" "), check.as_deref())?;
            LoopMd::edit(&path, &lock, |list| list.add(std::slice::from_ref(&item)))?;
            console::say(line(&item));
        }
        Verb::Block { item, question } => LoopMd::edit(&path, &lock, |list| {
            let question = text::one_line(&question.join(" "));
            ensure!(!question.is_empty(), "say what a person must answer");
            let item = list.find(&[Section::Open], &item)?;
            list.move_item(&item.id, &[Section::Open], Section::Blocked, &question)
        })?,
    }
    Ok(ExitCode::SUCCESS)
}

fn nearest(cwd: &Path) -> PathBuf {
    skills::project_root(cwd).join(FILE_NAME)
}

fn list(list: &LoopMd, as_json: bool) -> Result<()> {
    list.warnings().iter().for_each(console::warn);
    let [open, done, blocked] =
        [Section::Open, Section::Done, Section::Blocked].map(|section| list.items(section));
    if as_json {
        return console::json(&json!({ "open": open, "done": done, "blocked": blocked }));
    }
    for (title, items) in [("Open", open), ("Done", done), ("Blocked", blocked)] {
        console::say(format_args!("{title} ({})", items.len()));
        items.iter().for_each(|item| console::say(format_args!("  {}", line(item))));
    }
    Ok(())
}

fn line(item: &Item) -> String {
    format!("{}  {}", item.id, item.text)
}
