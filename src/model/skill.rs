//! A loop as it is stored: a SKILL.md with the definition in its frontmatter.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::definition::Definition;
use super::yaml::{self, Mistake};

/// What a loop's folder and its slash command start with.
pub const FOLDER_PREFIX: &str = "me-loop-";
pub const COMMAND_PREFIX: &str = "me:loop:";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    /// Without a prefix: `green` for `/me:loop:green`.
    pub name: String,
    pub description: String,
    pub definition: Definition,
    /// The body of the skill: the steps for the agent.
    pub steps: String,
}

#[derive(Deserialize)]
struct Frontmatter {
    description: Option<String>,
    #[serde(rename = "loop")]
    definition: Option<Definition>,
}

impl Loop {
    pub fn parse(name: &str, text: &str) -> Result<Self, Mistake> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (head, body) = split(&text).ok_or_else(|| Mistake {
            line: 1,
            message: "no frontmatter; the file must start with a block between two `---` lines"
                .into(),
        })?;
        let at_key = |key: &str, message: String| {
            let is_key =
                |line: &str| line.trim_start_matches([' ', '-']).starts_with(&format!("{key}:"));
            let line =
                head.lines().position(is_key).or_else(|| head.lines().position(|l| l == "loop:"));
            Mistake { line: line.unwrap_or_default() + 1, message }
        };
        refuse_misread_text(head)?;
        let front: Frontmatter = yaml::parse(head)?;
        let top_keys: BTreeMap<String, IgnoredAny> = yaml::parse(head)?;
        let loop_keys = serde_json::to_value(Definition::default()).unwrap_or_default();
        if let Some(key) = top_keys.keys().find(|key| loop_keys.get(key).is_some()) {
            return Err(at_key(
                key,
                format!("`{key}` would be ignored here; indent it under `loop:`"),
            ));
        }
        let definition = front.definition.ok_or_else(|| {
            at_key("loop", "no `loop:` block; add one with a `goal` and a `check_command`".into())
        })?;
        definition.validate().map_err(|invalid| at_key(invalid.key, invalid.to_string()))?;
        Ok(Self {
            name: name.to_owned(),
            description: front.description.unwrap_or_default(),
            definition,
            steps: body.trim().to_owned(),
        })
    }
}

/// Unquoted, `! grep x` is a YAML tag and `grep x`: the opposite check, with no error.
fn refuse_misread_text(head: &str) -> Result<(), Mistake> {
    const TEXTS: [&str; 7] =
        ["goal", "check_command", "command", "discover_command", "notify", "exit_when", "proof"];
    for (line, number) in head.lines().zip(1..) {
        let mut entries = line.trim_start_matches([' ', '-']).split_inclusive(['{', ',']);
        let misread = entries.find_map(|entry| {
            let (key, value) =
                entry.trim().split_once(": ").filter(|(key, _)| TEXTS.contains(key))?;
            let value = value.trim_start();
            let is_cut = value
                .split(" #")
                .skip(1)
                .any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
            (value.starts_with(['!', '[', '&'])
                || is_cut && !value.starts_with(['"', '\'', '|', '>']))
            .then_some(key)
        });
        if let Some(key) = misread {
            let message = format!(
                "YAML would change this `{key}`, at a leading `!`, `[` or `&`, or at ` #`; put it in single quotes"
            );
            return Err(Mistake { line: number, message });
        }
    }
    Ok(())
}

/// The frontmatter, from the top of the file so that its lines keep their numbers, and the body.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let mut offset = 0;
    let mut opened = false;
    for line in text.split_inclusive('\n') {
        match line.trim_end() {
            "---" if opened => return Some((&text[..offset], &text[offset + line.len()..])),
            "---" => opened = true,
            "" => {}
            _ if !opened => return None,
            _ => {}
        }
        offset += line.len();
    }
    None
}

/// The loop that a skill's folder or command names, in either spelling.
pub fn loop_name(skill: &str) -> Option<&str> {
    let skill = skill.trim_start_matches('/');
    let skill = skill.strip_prefix("loophook:").unwrap_or(skill);
    skill.strip_prefix(FOLDER_PREFIX).or_else(|| skill.strip_prefix(COMMAND_PREFIX))
}

/// A name that is safe in a path, a shell line and a slash command on every system.
pub fn check_name(name: &str) -> anyhow::Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    anyhow::ensure!(
        (1..=56).contains(&name.len()) && name.chars().all(is_plain) && !name.starts_with('-'),
        "`{name}` cannot name a loop; use up to 56 lower-case letters, digits and hyphens"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Loop;
    use crate::model::seeded;

    const GREEN: &str =
        "---\nname: me:loop:green\nloop:\n  goal: Green\n  check_command: true\n---\nFix it.\n";

    #[test]
    fn line_ends_and_a_leading_blank_line_change_nothing() {
        let clean = Loop::parse("green", GREEN).unwrap();
        assert_eq!(clean.definition.check_command.as_deref(), Some("true"));
        assert_eq!(clean.steps, "Fix it.");
        for saved in [GREEN.replace('\n', "\r\n"), GREEN.replace('\n', " \n"), format!("\n{GREEN}")]
        {
            assert_eq!(Loop::parse("green", &saved).unwrap(), clean);
        }
    }

    #[test]
    fn a_mistake_has_its_line() {
        for (added, remedy) in [
            ("  max_iteration: 3", "did you mean `max_iterations`"),
            ("max_iterations: 3", "indent it under `loop:`"),
            ("  max_iterations: 0", "between 1 and 1000"),
            ("  exit_when: all is well", "write a comparison"),
            ("  notify: ! grep -q TODO a", "single quotes"),
            ("  notify: echo issue #12", "single quotes"),
            ("  trigger: cron", "stop-hook, self-pace"),
        ] {
            let text = GREEN.replace("---\nFix", &format!("{added}\n---\nFix"));
            let mistake = Loop::parse("green", &text).unwrap_err();
            assert!(mistake.message.contains(remedy), "{added}: {mistake}");
            assert_eq!(mistake.line, 6, "{added}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_skill_is_valid_or_refused(at in 0..GREEN.len(), noise in "[-:\n \"'#\\[{&*é]{1,4}") {
            let text = format!("{}{noise}{}", &GREEN[..at], &GREEN[at..]);
            match Loop::parse("green", &text) {
                Ok(parsed) => prop_assert_eq!(parsed.definition.validate(), Ok(())),
                Err(mistake) => prop_assert!(mistake.line <= text.lines().count() + 1),
            }
        }
    }
}
