//! The top of `--help`: the commands in groups, the everyday ones first.

use clap::Command;
use clap::builder::styling::Styles;
use clap::error::{ContextKind, ContextValue};

use crate::syntax::text::listed;

const GROUPS: [(&str, &[&str]); 9] = [
    ("Every day", &["install", "new", "status", "summary", "disarm"]),
    ("Set up", &["doctor", "demo", "uninstall", "completions"]),
    ("Define", &["list", "import", "prove"]),
    ("Drive", &["arm", "check", "declare", "block", "resume", "reset"]),
    ("Remember", &["sign", "task"]),
    ("Inspect", &["dashboard", "log", "explain", "audit"]),
    ("After a run", &["approve", "restore"]),
    ("Unattended", &["run", "plan", "up", "down", "export"]),
    ("For checks and hosts", &["ci", "review", "hook"]),
];

/// What people guess. By spelling alone, `stop` would be taken for `restore`.
const SYNONYMS: [(&str, &str); 4] = [
    ("stop cancel abort kill end", "disarm"),
    ("start", "run"),
    ("init setup", "install"),
    ("add create", "new"),
];

const START: &str = "To start, run `loophook install --project`, then type /me:loop:feature and a request in Claude Code.\n\
    Exit status: 0 success, 1 not passed or refused, 2 wrong usage.";

/// clap has no groups of subcommands, so the list is written into its template.
pub fn grouped(cli: Command) -> Command {
    let styles = Styles::default();
    let header = styles.get_header();
    let literal = styles.get_literal();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        template += &format!("\n{header}{title}:{header:#}\n");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            template += &format!("  {literal}{:12}{literal:#} {about}\n", command.get_name());
        }
    }
    cli.help_template(template + &format!("\n{header}Options:{header:#}\n{{options}}\n\n{START}"))
}

pub fn with_synonym(mut error: clap::Error) -> clap::Error {
    let typed = error.get(ContextKind::InvalidSubcommand).map(ToString::to_string);
    let typed =
        typed.filter(|typed| std::env::args_os().nth(1).is_some_and(|first| first == **typed));
    if let Some((_, meant)) =
        typed.and_then(|typed| SYNONYMS.iter().find(|(all, _)| listed(all, &typed)))
    {
        error.insert(ContextKind::SuggestedSubcommand, ContextValue::String((*meant).into()));
    }
    error
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::GROUPS;
    use crate::cli::Cli;

    #[test]
    fn every_command_is_in_one_group() {
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let groups = GROUPS.iter().filter(|(_, names)| names.contains(&command.get_name()));
            assert_eq!(groups.count(), 1, "{}", command.get_name());
        }
    }
}
