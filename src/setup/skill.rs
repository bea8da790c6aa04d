//! Writing a loop as a skill: its definition, the hooks that a live run needs, and its steps.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::registration::{self, PROGRAM, Route};
use crate::hosts;
use crate::model::skill::{self, COMMAND_PREFIX, FOLDER_PREFIX, Loop};
use crate::store::skills::{self, LoopScope};
use crate::syntax::{text, yaml};
use crate::sys::files::{self, MAX_TEXT_BYTES};

const PREAMBLE: &str = include_str!("../../skill-templates/preamble.md");
const PORTABLE_PREAMBLE: &str = include_str!("../../skill-templates/preamble-portable.md");
const DEFAULT_STEPS: &str = include_str!("../../skill-templates/steps.md");

/// What every loop pre-approves. Settings do not reach an untrusted folder; this does.
const LOOP_VERBS: [&str; 7] =
    ["block", "check", "declare", "resume", "status", "sign add", "sign list"];

/// For an agent, `task done` runs only commands that a person stands behind.
const TASK_VERBS: [&str; 6] =
    ["task add", "task block", "task done", "task list", "task next", "task reviewed"];

/// Where the loop of this name belongs, for the project around `folder` or for the user.
pub fn path(name: &str, scope: LoopScope, folder: &Path) -> Result<PathBuf> {
    skill::check_name(name)?;
    let claude = match scope {
        LoopScope::Project => skills::project_root(folder).join(".claude"),
        LoopScope::Global => skills::global_claude_dir().context("cannot find your home folder")?,
    };
    Ok(claude.join("skills").join(format!("{FOLDER_PREFIX}{name}")).join("SKILL.md"))
}

/// Renders a loop and stores it. A different file in its place is replaced only with `force`.
pub fn write(
    new: &Loop,
    tools: &[String],
    scope: LoopScope,
    folder: &Path,
    force: bool,
) -> Result<PathBuf> {
    let path = path(&new.name, scope, folder)?;
    let text = render(new, tools)?;
    ensure!(
        text.len() as u64 <= MAX_TEXT_BYTES,
        "the loop would be larger than {} MB; shorten its steps",
        MAX_TEXT_BYTES >> 20
    );
    let old = files::if_present(fs_err::read(&path))?;
    ensure!(
        force || old.is_none_or(|old| old == text.as_bytes()),
        "the loop `{}` already exists; edit {}, or replace it with --force",
        new.name,
        path.display()
    );
    crate::store::saved::replace(&path, &text)?;
    Ok(path)
}

/// The whole SKILL.md. Without a description it takes the goal, and without steps the usual ones.
/// It may use `tools` without asking, beside ours.
pub fn render(new: &Loop, tools: &[String]) -> Result<String> {
    new.definition.validate()?;
    let description = match new.description.trim() {
        "" => text::gist(&new.definition.goal, 250),
        _ => new.description.clone(),
    };
    let mut front = Map::new();
    front.insert("name".into(), format!("{COMMAND_PREFIX}{}", new.name).into());
    front.insert("description".into(), description.into());
    front.insert("allowed-tools".into(), tools.into());
    front.insert("loop".into(), new.definition.written_keys()?);
    let steps = if new.steps.trim().is_empty() { DEFAULT_STEPS } else { &new.steps };
    assemble(&new.name, front, steps)
}

/// Adds the generated parts to a skill that holds only a definition and its steps.
pub(super) fn complete(name: &str, plain: &str) -> Result<String> {
    let (head, steps) = skill::split(plain).context("no frontmatter")?;
    assemble(name, yaml::parse(head)?, steps)
}

/// The same loop for the hosts that read `.agents/skills`. They want the folder's name, and know
/// nothing of hooks or tools in a skill.
pub(super) fn portable(name: &str, plain: &str) -> Result<String> {
    let Loop { description, definition, steps, .. } = Loop::parse(name, plain)?;
    assemble_portable(name, &description, Some(definition.written_keys()?), &steps)
}

/// A skill for those hosts that only leads to a loop, so that its definition has one copy.
pub(super) fn pointer(name: &str, description: &str, path: &str) -> Result<String> {
    let steps = format!(
        "This loop is defined in `{path}`. Read the steps at the end of that file, and follow them."
    );
    assemble_portable(name, description, None, &steps)
}

fn assemble_portable(
    name: &str,
    description: &str,
    definition: Option<Value>,
    steps: &str,
) -> Result<String> {
    let mut front = json!({ "name": format!("{FOLDER_PREFIX}{name}"), "description": description });
    if let Some(definition) = definition {
        front["loop"] = definition;
    }
    let preamble = PORTABLE_PREAMBLE.replace("{name}", name).replace("\r\n", "\n");
    Ok(format!("---\n{}---\n\n{preamble}\n{steps}\n", frontmatter(front)?))
}

fn assemble(name: &str, mut front: Map<String, Value>, steps: &str) -> Result<String> {
    let definition = front.shift_remove("loop").context("no `loop:` block")?;
    let own_tools = front.shift_remove("allowed-tools");
    front.insert("allowed-tools".into(), allowed_tools(name, &definition, own_tools).into());
    let text = format!(
        "---\n{}{}{}---\n\n{}\n{}\n",
        frontmatter(front.into())?,
        hooks(name)?,
        frontmatter(json!({ "loop": definition }))?,
        PREAMBLE.replace("{name}", name),
        steps.trim(),
    );
    Ok(text.replace("\r\n", "\n"))
}

/// Claude Code ends a frontmatter at the first `---`, even inside a value such as `--- FAIL`. Only
/// an escape hides one, so such a value is held back and put in as a double-quoted string.
fn frontmatter(mut keys: Value) -> Result<String> {
    let mut held = Vec::new();
    hold_back(&mut keys, &mut held);
    let written = yaml::write(&keys)?;
    Ok(held.iter().fold(written, |yaml, (stand_in, text)| yaml.replace(stand_in, &quoted(text))))
}

fn hold_back(value: &mut Value, held: &mut Vec<(String, String)>) {
    match value {
        Value::String(text) if text.contains("---") => {
            let stand_in = format!("text{}", &files::sha256(&text)[..32]);
            held.push((stand_in.clone(), std::mem::replace(text, stand_in)));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hold_back(item, held)),
        Value::Object(keys) => keys.values_mut().for_each(|item| hold_back(item, held)),
        _ => {}
    }
}

fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => r"\n".into(),
        c if c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric() => c.into(),
        c => format!(r"\U{:08x}", u32::from(c)),
    };
    without_rules(&format!("\"{}\"", text.chars().map(escape).collect::<String>()))
}

fn without_rules(quoted: &str) -> String {
    quoted.replace("---", r"--\u002d")
}

fn allowed_tools(name: &str, definition: &Value, own: Option<Value>) -> Vec<Value> {
    let task_verbs = definition.get("tasks").map(|_| TASK_VERBS).into_iter().flatten();
    let verbs = LOOP_VERBS.into_iter().chain(task_verbs).map(registration::permission);
    // No wildcard after `arm`: it would admit `--check`, and with it any command.
    let ours = verbs.chain([format!("Bash({PROGRAM} arm {name})")]).map(Value::from);
    let own = match own {
        Some(Value::Array(tools)) => tools,
        other => other.into_iter().collect(),
    };
    ours.filter(|tool| !own.contains(tool)).chain(own.clone()).collect()
}

/// A skill that starts loops asks for the hooks with a line `hooks: loophook`.
pub(super) fn with_hooks(folder: &str, plain: &str) -> Result<String> {
    // No loop's name has a dot, so this route is never a loop's too.
    Ok(plain.replacen("hooks: loophook\n", &hooks(&folder.replacen('-', ".", 1))?, 1))
}

/// One line an event, in JSON, which is YAML too: this part is not for people to edit.
fn hooks(name: &str) -> Result<String> {
    let mut events =
        Route { host: hosts::NATIVE, name: &format!("skill:{name}") }.hooks(PROGRAM)?;
    // A skill's hooks are registered only after the skill has been expanded, so this event could
    // never reach them.
    events.shift_remove("UserPromptExpansion");
    let lines = events.iter().map(|(event, groups)| format!("  {event}: {groups}\n"));
    Ok(format!("hooks:\n{}", without_rules(&lines.collect::<String>())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::render;
    use crate::model::definition::Definition;
    use crate::model::skill::Loop;
    use crate::testing::seeded;

    fn awkward_text() -> impl Strategy<Value = String> {
        let piece = prop_oneof![
            "[-:#'\"\\\\ \t\r\n|>&*!%@`\\[\\]{},?~]",
            "---|\n---\n|\\.\\.\\.|true|null|no|1e3|0x1f|1_000|<<|\u{85}|\u{2028}|\u{feff}",
            "[a-z ]{1,90}",
            any::<char>().prop_map(String::from),
        ];
        let text = prop::collection::vec(piece, 1..6).prop_map(|pieces| pieces.concat());
        text.prop_filter("blank text is refused", |text| !text.trim().is_empty())
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_survives_the_frontmatter(
            [goal, command, description, gate] in [awkward_text(), awkward_text(), awkward_text(), awkward_text()],
        ) {
            let definition = Definition {
                goal,
                check_command: Some(command),
                human_gates: vec![gate],
                ..Definition::default()
            };
            let written = Loop { name: "a".into(), description, definition, steps: "Go.".into() };
            let text = render(&written, &[]).unwrap();
            prop_assert_eq!(text.matches("---").count(), 2);
            let read = Loop::parse("a", &text).unwrap();
            prop_assert_eq!((read.description, read.definition), (written.description, written.definition));
        }
    }
}
