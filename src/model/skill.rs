//! A loop as it is stored: a SKILL.md with the definition in its frontmatter.

use serde::{Deserialize, Serialize};

use super::definition::Definition;
use crate::syntax::mistake::Mistake;
use crate::syntax::yaml::{self, Distortion, Scalar};

/// What a loop's folder and its slash command start with.
pub const FOLDER_PREFIX: &str = "me-loop-";
pub const COMMAND_PREFIX: &str = "me:loop:";

/// The ready loop whose goal is no more than its request.
pub const FEATURE: &str = "feature";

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
        let scalars = yaml::scalars(head);
        scalars.iter().try_for_each(refuse_changed_text)?;
        let front: Frontmatter = yaml::parse(head)?;
        refuse_stray_keys(&scalars)?;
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
fn refuse_changed_text(scalar: &Scalar) -> Result<(), Mistake> {
    const COMMANDS: [&str; 4] = ["check_command", "command", "discover_command", "notify"];
    const TEXTS: [&str; 4] = ["goal", "standard", "proof", "metrics"];
    const WORDS: [&str; 4] = ["exit_when", "protect", "allow", "human_gates"];
    let Some((_, keys)) = scalar.path.split_first().filter(|(top, _)| *top == "loop") else {
        return Ok(());
    };
    let mut keys = keys.iter().map(String::as_str);
    let key = keys.find(|key| [COMMANDS, TEXTS, WORDS].as_flattened().contains(key));
    let message = match (key, scalar.change) {
        (Some(key), Some(Distortion::MayLoseEnd)) if !TEXTS.contains(&key) => return Ok(()),
        (Some(key), Some(Distortion::LosesStart)) => {
            format!(
                "YAML would drop the leading `!` or `&` of this `{key}`; put it in single quotes"
            )
        }
        (Some(key), Some(Distortion::LosesEnd | Distortion::MayLoseEnd)) => format!(
            "YAML would cut this `{key}` at ` #`; put it in single quotes, or the comment on a \
             line of its own"
        ),
        (Some(key), Some(Distortion::JoinsLines)) if COMMANDS.contains(&key) => format!(
            "YAML would join these lines into one command; write `{key}: |` above them to keep \
             them apart, or `{key}: >` to join them"
        ),
        _ => return Ok(()),
    };
    Err(Mistake { line: scalar.line, message })
}

/// Outside `loop:` any key is allowed, so one of ours would be ignored there.
fn refuse_stray_keys(scalars: &[Scalar]) -> Result<(), Mistake> {
    let letters = |key: &str| key.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
    let defaults = serde_json::to_value(Definition::default()).unwrap_or_default();
    let ours = || defaults.as_object().into_iter().flat_map(|keys| keys.keys());
    for Scalar { line, path, .. } in scalars {
        let [key] = &path[..] else { continue };
        let message = match ours().find(|ours| letters(ours) == letters(key)) {
            _ if key.starts_with(char::is_whitespace) => yaml::ODD_INDENT.into(),
            Some(ours) => {
                format!("`{key}` would be ignored here; indent it under `loop:`, as `{ours}`")
            }
            None => continue,
        };
        return Err(Mistake { line: *line, message });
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
        "`{name}` cannot name a loop; use up to 56 lower-case letters, digits, hyphens \
         and underscores"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Loop;
    use crate::testing::seeded;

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
            ("max-iterations: 4", "under `loop:`, as `max_iterations`"),
            ("maxIterations: 4", "under `loop:`, as `max_iterations`"),
            ("  notify : ! grep -q TODO a", "leading `!`"),
            ("  notify:\t! grep -q TODO a", "leading `!`"),
            ("  \"notify\": ! grep -q TODO a", "leading `!`"),
            ("  notify: ! [ -f a ]", "leading `!`"),
            ("  notify: [ -f a ]", "leading `[`"),
            ("  notify: [ -f a ] && b", "leading `[`"),
            ("  notify: \"$PY\" a.py", "single quotes"),
            ("  notify: grep -q \" #include\" a.c", "at ` #`"),
            ("  notify: grep -q 'é # b' a.c", "at ` #`"),
            ("  standard: Fix the #billing tests", "at ` #`"),
            ("  proof: #\\d+ passed", "at ` #`"),
            ("  notify: make\n    false", "`notify: |`"),
            ("  notify: echo a: b", "second colon"),
            ("description: Loop: fix it", "second colon"),
            ("  max_iterations: \"4\"", "a whole number, as in `4`, without quotes"),
            ("  max_iterations:", "a whole number"),
            ("  hardened: maybe", "`true` or `false`"),
            ("  budget: {cost: $5}", "`2.5`"),
            ("  max_iterations：4", "full-width colon"),
            ("  max_iterations:4", "no plain space"),
            ("  max_iterations:\u{a0}4\n  plateau: 2", "no plain space"),
            ("\u{a0}\u{a0}max_iterations: 4", "no-break space"),
            (" \u{a0}max_iterations: 4", "no-break space"),
            ("  trial_access: {write: ~/cache}", "in brackets"),
            ("  protect: docs", "in brackets"),
            ("  trial_access: network", "`key: value`"),
            ("  trial_access: {write: [~]}", "single quotes"),
            ("  trigger: cron", "stop-hook, self-pace"),
        ] {
            let text = GREEN.replace("---\nFix", &format!("{added}\n---\nFix"));
            let mistake = Loop::parse("green", &text).unwrap_err();
            assert!(mistake.message.contains(remedy), "{added}: {mistake}");
            assert_eq!(mistake.line, 6, "{added}");
        }
    }

    #[test]
    fn a_leading_bang_is_refused_wherever_its_key_stands() {
        for check in ["check_command:\n    ! false", "checks:\n  - {name: a, command: ! false}"] {
            let text = GREEN.replace("check_command: true", check);
            let mistake = Loop::parse("green", &text).unwrap_err();
            assert!(mistake.line == 6 && mistake.message.contains("`!`"), "{check}: {mistake:?}");
        }
    }

    #[test]
    fn comments_and_quoted_text_are_read_as_written() {
        for (written, command) in [
            ("make # it's slow", "make"),
            ("make #slow\n  metrics: #numbers\n    a: (1)\n  allow:\n    - docs #made", "make"),
            ("make\n  standard: The user's tests pass # don't change", "make"),
            ("make &&\n    make test", "make && make test"),
            ("'! grep \" #a\" b' #slow", "! grep \" #a\" b"),
            ("|\n    ! a #1\n    goal: ! b", "! a #1\ngoal: ! b\n"),
        ] {
            let parsed = Loop::parse("green", &GREEN.replace("true", written)).unwrap();
            assert_eq!(parsed.definition.check_command.as_deref(), Some(command));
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
