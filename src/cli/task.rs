//! `loophook task`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::engine::items::bound_list::BoundList;
use crate::engine::items::{self, UNFINISHED};
use crate::engine::select;
use crate::model::item::Item;
use crate::model::tally::ReviewKind;
use crate::store::lists::{self, CommandAuthor};
use crate::syntax::text;
use crate::sys::console;
use crate::tasks::loop_md::Section::{self, Blocked, Done, Open};
use crate::tasks::loop_md::{self, LoopMd};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,

    /// The list [default: the live run's, else the nearest LOOP.md]
    #[arg(long, global = true, value_name = "PATH")]
    file: Option<PathBuf>,

    /// The session that owns the run
    #[arg(long, global = true, value_name = "ID")]
    session: Option<String>,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

/// An ITEM is an id, or words that only one item has.
#[derive(clap::Subcommand)]
enum Verb {
    /// Show what is open, done and blocked
    List,
    /// Add an item to Open
    Add {
        /// The work, in a line
        #[arg(required = true)]
        text: Vec<String>,
        /// The command that proves this item [default: the loop's check]
        #[arg(long, value_name = "CMD")]
        check: Option<String>,
    },
    /// Show the first open item
    Next,
    /// Run the items' checks and, if they pass, move them to Done with the evidence
    Done {
        /// An id, or words that only one item has
        #[arg(required = true, value_name = "ITEM")]
        items: Vec<String>,
    },
    /// Move an item to Blocked, with the question that a person must answer
    Block {
        /// An id, or words that only one item has
        item: String,
        /// What a person must decide
        #[arg(required = true)]
        question: Vec<String>,
    },
    /// Move a blocked item back to Open, with the answer
    Unblock {
        /// An id, or words that only one item has
        item: String,
        /// What was decided
        answer: Vec<String>,
    },
    /// Give an item up
    Drop {
        /// An id, or words that only one item has
        item: String,
    },
    /// Let an agent's `task done` run this command from the list
    Allow {
        /// The command, exactly as the list has it
        #[arg(value_name = "CMD")]
        command: String,
    },
    /// Add the failing tests, or the lines of the loop's discover_command, as items
    Discover {
        /// Show them, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Record a review, and add its findings as items
    Reviewed {
        /// code or security
        kind: ReviewKind,
        /// Each finding, in a line
        #[arg(value_name = "FINDING")]
        findings: Vec<String>,
    },
    /// Start a LOOP.md
    Init {
        /// What done means, in a line
        #[arg(long, value_name = "TEXT")]
        goal: String,
        /// The command that proves the goal
        #[arg(long, value_name = "CMD")]
        check: Option<String>,
    },
}

pub fn run(args: Args) -> Result<ExitCode> {
    let session = args.session.or_else(select::ambient_session);
    let mut bound = BoundList::find(&std::env::current_dir()?, args.file, session.as_deref())?;
    let (title, items) = match args.verb {
        Verb::List => return list(&bound.path, args.json),
        Verb::Next => return next(&mut bound, args.json),
        Verb::Init { goal, check } => {
            loop_md::create(&bound.path, &goal, check.as_deref())?;
            return said(format!("Wrote {}", bound.path.display()), args.json);
        }
        Verb::Allow { command } => {
            lists::allow(&bound.path, command.trim())?;
            return said(format!("Allowed for {}: {command}", bound.path.display()), args.json);
        }
        Verb::Add { text, check } => {
            add(&mut bound, Item::new(&text.join(" "), check.as_deref())?)?
        }
        Verb::Done { items } => match bound.finish(&items)? {
            Some(done) => ("Done", done),
            None => return said("Claimed; it is judged when your turn ends".into(), args.json),
        },
        Verb::Block { item, question } => {
            let question = text::one_line(&question.join(" "));
            ensure!(!question.is_empty(), "say what a person must answer");
            ("Blocked", vec![shift(&mut bound, &item, &UNFINISHED, Blocked, question)?])
        }
        Verb::Unblock { item, answer } => {
            ("Open", vec![shift(&mut bound, &item, &[Blocked], Open, answer.join(" "))?])
        }
        Verb::Drop { item } => {
            ("Dropped", vec![items::drop_item(&bound.path, bound.run.as_mut(), &item)?])
        }
        Verb::Discover { dry_run } => {
            (if dry_run { "Found" } else { "Added" }, bound.discover(dry_run)?)
        }
        Verb::Reviewed { kind, findings } => {
            let item = |text: &String| Item::new(&format!("[{kind}-review] {text}"), None);
            let findings: Vec<_> = findings.iter().map(item).collect::<Result<_>>()?;
            ("Added", items::reviewed(&bound.path, bound.run.as_mut(), kind, &findings)?)
        }
    };
    match &items[..] {
        [only] if args.json => console::json(&json!({ "id": only.id, "items": items }))?,
        _ if args.json => console::json(&json!({ "items": items }))?,
        [] => console::say("No new items"),
        _ => items.iter().for_each(|item| console::say(format_args!("{title}: {}", item.line()))),
    }
    Ok(ExitCode::SUCCESS)
}

fn list(path: &Path, as_json: bool) -> Result<ExitCode> {
    let list = LoopMd::read(path)?;
    list.warnings().iter().for_each(console::warn);
    let [open, done, blocked] = [Open, Done, Blocked].map(|section| list.items(section));
    if as_json {
        console::json(&json!({ "open": open, "done": done, "blocked": blocked }))?;
        return Ok(ExitCode::SUCCESS);
    }
    for (title, items) in [("Open", open), ("Done", done), ("Blocked", blocked)] {
        console::say(format_args!("{title} ({})", items.len()));
        items.iter().for_each(|item| console::say(format_args!("  {}", item.line())));
    }
    Ok(ExitCode::SUCCESS)
}

fn next(bound: &mut BoundList, as_json: bool) -> Result<ExitCode> {
    let list = bound.read()?;
    let next = list.items(Open).first().copied();
    if as_json {
        console::json(&next)?;
    } else {
        console::say(next.map_or("Nothing is open".into(), Item::line));
    }
    Ok(ExitCode::SUCCESS)
}

fn add(bound: &mut BoundList, item: Item) -> Result<(&'static str, Vec<Item>)> {
    let is_new = items::edit(&bound.path, bound.run.as_mut(), |list, _| {
        match &item.check {
            Some(command) if !bound.for_agent => lists::allow(&list.path, command)?,
            check => lists::attribute(&list.path, check.as_slice(), CommandAuthor::Agent)?,
        }
        Ok(!list.add_new(std::slice::from_ref(&item))?.is_empty())
    })?;
    Ok((if is_new { "Added" } else { "Already listed" }, vec![item]))
}

fn shift(
    bound: &mut BoundList,
    wanted: &str,
    from: &[Section],
    to: Section,
    note: String,
) -> Result<Item> {
    items::edit(&bound.path, bound.run.as_mut(), |list, _| {
        let item = list.find(from, wanted)?;
        list.move_item(&item.id, from, to, &note)?;
        Ok(Item { note: Some(note).filter(|note| !note.is_empty()), ..item })
    })
}

fn said(message: String, as_json: bool) -> Result<ExitCode> {
    if as_json {
        console::json(&json!({ "message": message }))?;
    } else {
        console::say(message);
    }
    Ok(ExitCode::SUCCESS)
}
