//! Reading a loop that is defined by a list in the body of its skill, in French or English.
//!
//! What defines the loop becomes its definition, and every other line stays as its steps.

mod values;
mod wording;

use std::collections::BTreeSet;
use std::ops::Range;

use self::values::{bounds, budget, first_word, scalar, unread};
use self::wording::{
    PROMPT, has_stages, is_command, is_only_an_order, is_remark, names_the_check,
    points_to_a_script, without_prompt,
};
use super::condition::{self, has_word};
use super::frontmatter;
use crate::model::definition::{Definition, Trigger};
use crate::model::skill::{self, Loop};
use crate::syntax::markdown::{self, Line, LineKind};
use crate::syntax::mistake::Mistake;
use crate::syntax::text;

/// Each key, in the order of reading, with the other names that people give it.
const KEYS: [(&str, &str); 16] = [
    ("goal", "objectif|but"),
    ("check_command", "check|commande|commande de verification|eval gate"),
    ("exit_when", "exit condition|stop condition|condition de sortie|condition d arret"),
    ("max_iterations", "max iteration|maximum iterations|iterations max|max passes|passes max"),
    ("budget", ""),
    ("budget.tokens", "budget tokens|token budget|max tokens"),
    ("mode", ""),
    ("trigger", "declencheur"),
    ("execution", ""),
    ("hardened", "durci"),
    ("proof", "preuve"),
    ("timeout", ""),
    ("standard", ""),
    ("stall_after", ""),
    ("plateau", ""),
    ("oscillation_window", ""),
];

const SHELLS: [&str; 5] = ["", "bash", "sh", "shell", "zsh"];

#[derive(Debug)]
pub struct ImportDraft {
    /// Not yet validated: flags may complete it.
    pub converted: Loop,
    /// What the skill may use without asking.
    pub tools: Vec<String>,
    /// What was assumed or left out.
    pub notes: Vec<String>,
}

struct WrittenField {
    key: &'static str,
    value: String,
    /// Indices of its lines.
    lines: Range<usize>,
}

struct Body {
    lines: Vec<Line>,
    fields: Vec<WrittenField>,
    /// Indices of the lines that went into the definition.
    used: BTreeSet<usize>,
    notes: Vec<String>,
}

/// Converts a skill. The keys in `given` come from flags, so their values here may be prose.
pub fn read(name: &str, source: &str, given: &[&str]) -> Result<ImportDraft, Mistake> {
    let source = text::plain(source);
    let (head, body) = skill::split(&source).unwrap_or(("", &source));
    let tools = frontmatter::tools(head);
    let lost_keys = frontmatter::lost_keys(head);
    if head.lines().any(|line| line.trim_end() == "loop:") {
        return Ok(ImportDraft { converted: Loop::parse(name, &source)?, tools, notes: lost_keys });
    }
    let above = source[..source.len() - body.len()].matches('\n').count();
    let source = "\n".repeat(above) + body;
    let mut body = Body::read(&source)?;
    body.notes.extend(lost_keys);
    let mut definition = Definition { trigger: Trigger::SelfPace, ..Definition::default() };
    for (key, _) in KEYS {
        let is_given = given.iter().any(|given| given.split('.').next() == key.split('.').next());
        body.apply(key, is_given, &mut definition)?;
    }
    if definition.check_command.iter().any(|command| command.contains(['\u{a0}', '\u{202f}'])) {
        body.notes.push("its check has no-break spaces, which a shell reads as letters".into());
    }
    let description = frontmatter::description(head);
    let steps = body.steps(&source);
    let converted = Loop { name: name.to_owned(), description, definition, steps };
    Ok(ImportDraft { converted, tools, notes: body.notes })
}

/// Whether this skill defines a loop at all.
pub fn is_loop(source: &str) -> bool {
    let source = markdown::unaccented(source).replace(['_', '-'], " ");
    ["check command", "exit when", "max iterations", "commande de verification"]
        .iter()
        .any(|key| source.contains(key))
}

impl Body {
    fn read(source: &str) -> Result<Self, Mistake> {
        let lines = markdown::read(source)?;
        let mut fields = Vec::new();
        for index in defining(&lines) {
            let line = &lines[index];
            let wraps = |below: &&Line| {
                let is_prose = below.kind == LineKind::Text && line.kind == LineKind::Item;
                let is_part = below.kind == LineKind::Item && below.indent > line.indent + 1;
                (is_prose || is_part) && fields_on(below).is_empty()
            };
            let mut found = fields_on(line);
            let below = lines[index + 1..].iter().take_while(wraps);
            let below: Vec<_> = below.map(|line| line.text.as_str()).collect();
            if let Some((_, value)) = found.last_mut() {
                *value = format!("{value} {}", below.join(" ")).trim().to_owned();
            }
            let lines = index..index + 1 + below.len();
            fields.extend(found.into_iter().map(|(key, value)| WrittenField {
                key,
                value,
                lines: lines.clone(),
            }));
        }
        let is_no_limit = |field: &mut WrittenField| {
            field.key == "budget"
                && !field.value.contains(|c: char| c.is_ascii_digit())
                && bounds(&field.value).is_none()
        };
        let notes = fields.extract_if(.., is_no_limit).map(|WrittenField { value, .. }| {
            format!(
                "its `budget` (\"{value}\") sets no limit; for one, pass {}",
                flag_for("budget")
            )
        });
        let notes = notes.collect();
        // In a cycle, "Execution" is a step.
        fields.retain(|field| {
            field.key != "execution"
                || matches!(first_word(&field.value).as_str(), "single" | "fleet")
        });
        Ok(Self { lines, fields, used: BTreeSet::new(), notes })
    }

    fn apply(&mut self, key: &str, is_given: bool, to: &mut Definition) -> Result<(), Mistake> {
        let mut fields = self.fields.iter().filter(|field| field.key == key);
        let Some(field) = fields.next() else {
            let note = match key {
                "trigger" => {
                    "it names no trigger, so it is `self-pace`, as it was; to have the \
                              hook hold it, pass --set trigger=stop-hook"
                }
                "exit_when" => "it has no `exit_when`, so it passes when the check exits 0",
                "max_iterations" => "it has no `max_iterations`, so it gets the default of 10",
                _ => return Ok(()),
            };
            if !is_given {
                self.notes.push(note.to_owned());
            }
            return Ok(());
        };
        let value = field.value.clone();
        let lines = field.lines.clone();
        let other = fields.find(|other| other.value != value).map(|other| other.value.clone());
        self.used.extend(lines.clone());
        if let Some(rest) = unread(key, &value)
            && !is_given
        {
            self.notes.push(left_out_of(key, rest));
        }
        let result = match (other, key) {
            (Some(other), _) => Err(format!("is given twice, as `{value}` and as `{other}`")),
            (None, "check_command") => {
                self.command(&value, lines.end).map(|command| to.check_command = Some(command))
            }
            (None, "exit_when") => {
                let command = to.check_command.as_deref().unwrap_or_default();
                let read = condition::read(&value, command).map(|(condition, left_out)| {
                    to.exit_when = Some(condition);
                    if !is_given {
                        self.notes.extend(left_out.iter().map(|words| left_out_of(key, words)));
                    }
                });
                read.ok_or_else(|| {
                    format!("is prose (\"{value}\"), and import does not guess what it means")
                })
            }
            (None, "budget") => budget(&value, to),
            (None, "budget.tokens") => budget(&format!("{value} tokens"), to),
            (None, _) => scalar(key, &value).and_then(|value| {
                let assignment = format!("{key}={value}");
                to.set(&assignment).map_err(|error| format!("is unclear: {}", error.root_cause()))
            }),
        };
        result.or_else(|cause| {
            if is_given {
                Ok(())
            } else {
                Err(Mistake {
                    line: self.lines[lines.start].number,
                    message: format!("`{key}` {cause}; supply one, as in {}", flag_for(key)),
                })
            }
        })
    }

    /// The command in the value, or the script that the value points to.
    fn command(&mut self, value: &str, after: usize) -> Result<String, String> {
        let pieces = markdown::pieces(value);
        let spans = markdown::code_spans(value);
        let command = match (&pieces[..], &spans[..]) {
            ([first, rest], [code]) if first.is_code && is_remark(rest.source) => Some(*code),
            ([_], [code]) => Some(*code),
            (_, [code]) if is_command(code) && is_only_an_order(&pieces) => Some(*code),
            (_, []) if is_command(value) => Some(value),
            _ => None,
        };
        if let Some(command) = command {
            return Ok(without_prompt(command).to_owned());
        }
        let fences = self.lines.iter().enumerate().filter(|(_, line)| line.kind == LineKind::Fence);
        let fences: Vec<usize> = fences.map(|(index, _)| index).collect();
        let mut scripts: Vec<[usize; 2]> = fences.as_chunks().0.to_vec();
        scripts.retain(|[open, _]| SHELLS.contains(&self.lines[*open].text.as_str()));
        let next =
            (after..self.lines.len()).find(|&index| self.lines[index].kind != LineKind::Blank);
        let section = |index| self.heading_above(index).map(|heading| heading.number);
        let points = points_to_a_script(&pieces);
        let filters: [&dyn Fn(usize) -> bool; 4] = [
            &|open| (points || spans.is_empty()) && Some(open) == next,
            &|open| points && section(open) == section(after),
            &|open| {
                (points || spans.is_empty())
                    && self.heading_above(open).is_some_and(|line| names_the_check(&line.text))
            },
            &|open| points && !has_stages(value) && self.is_in_a_subsection(open, after),
        ];
        let found = filters.iter().find_map(|wanted| {
            let found: Vec<_> = scripts.iter().filter(|[open, _]| wanted(*open)).collect();
            (!found.is_empty()).then_some(found)
        });
        let [open, close] = match found.as_deref().unwrap_or_default() {
            [script] => **script,
            [] => return Err(format!("is prose (\"{value}\"), with no script to go with it")),
            _ => return Err("could mean several scripts".into()),
        };
        self.used.extend(open..=close);
        let margin = " ".repeat(self.lines[open].indent);
        let script = self.lines[open + 1..close].iter();
        let script = script.map(|line| line.text.strip_prefix(&margin).unwrap_or(&line.text));
        let script = script.collect::<Vec<_>>().join("\n");
        let script = script.trim();
        if !script.starts_with(PROMPT) {
            return Ok(script.to_owned());
        }
        let typed = script.lines().filter(|line| !line.trim().is_empty());
        let typed: Option<Vec<_>> = typed.map(|line| line.strip_prefix(PROMPT)).collect();
        typed.map(|lines| lines.join("\n")).ok_or("mixes `$ ` prompts with other lines".into())
    }

    /// Whether a line stands under a subheading of the section that ends or goes on at `after`.
    fn is_in_a_subsection(&self, index: usize, after: usize) -> bool {
        let Some(&Line { kind: LineKind::Heading(level @ 2..), .. }) = self.heading_above(after)
        else {
            return false;
        };
        let ends = |line: &Line| matches!(line.kind, LineKind::Heading(next) if next <= level);
        let is_elsewhere =
            |line: &Line| has_word(&line.text, "if si fails echec rollback example exemple");
        self.lines.get(after..index).is_some_and(|between| !between.iter().any(ends))
            && !self.heading_above(index).is_some_and(is_elsewhere)
    }

    fn heading_above(&self, index: usize) -> Option<&Line> {
        self.lines[..index].iter().rfind(|line| matches!(line.kind, LineKind::Heading(_)))
    }

    /// The rest of the body, without its title and the headings that now have nothing under them.
    fn steps(&self, source: &str) -> String {
        let mut kept: Vec<&Line> = Vec::new();
        let unused = self.lines.iter().enumerate().filter(|(index, _)| !self.used.contains(index));
        for (_, line) in unused.rev() {
            let below =
                kept.iter().rfind(|below| below.kind != LineKind::Blank).map(|line| line.kind);
            let is_dropped = match (line.kind, below) {
                (LineKind::Heading(1), _) if line.text.contains("loop:") => true,
                (LineKind::Heading(level), Some(LineKind::Heading(next))) => next <= level,
                (LineKind::Heading(_), None) => true,
                (LineKind::Blank, _) => {
                    kept.last().is_none_or(|below| below.kind == LineKind::Blank)
                }
                _ => false,
            };
            if !is_dropped {
                kept.push(line);
            }
        }
        let steps: String = kept.iter().rev().map(|line| &source[line.range.clone()]).collect();
        steps.trim().to_owned()
    }
}

/// The indices of the lines that may define the loop: all that come before the first section,
/// and the Definition section. With no such section, every line.
fn defining(lines: &[Line]) -> Vec<usize> {
    let mut indices = Vec::new();
    let mut is_inside = true;
    let mut level_of_definition = None;
    for (index, line) in lines.iter().enumerate() {
        if let LineKind::Heading(level) = line.kind {
            if text::listed(&markdown::label(&line.text), "definition") {
                is_inside = true;
                level_of_definition = Some(level);
            } else if level_of_definition.map_or(level > 1, |of| level <= of) {
                is_inside = false;
            }
        }
        if is_inside {
            indices.push(index);
        }
    }
    if level_of_definition.is_some() { indices } else { (0..lines.len()).collect() }
}

/// The fields on a line: one, or several as in `**mode:** closed · **trigger:** stop-hook`.
fn fields_on(line: &Line) -> Vec<(&'static str, String)> {
    let known = |label: &str, value: &str| {
        let is_named = |(key, names): &&(&str, &str)| {
            key.replace('_', "") == label.replace(' ', "")
                || names.split('|').any(|n| n == label && !n.is_empty())
        };
        KEYS.iter().find(is_named).map(|(key, _)| (*key, value.trim().to_owned()))
    };
    let field = |text: &str| markdown::field(text).and_then(|(label, value)| known(&label, value));
    if !matches!(line.kind, LineKind::Item | LineKind::Text) {
        return Vec::new();
    }
    if let Some((label, value)) = markdown::TableRow::key_and_value(&line.text) {
        return Vec::from_iter(known(&markdown::label(label), &value.replace("\\|", "|")));
    }
    let several: Option<Vec<_>> = line.text.split(['·', '•', '|', ',', ';']).map(field).collect();
    let dotted = || line.text.split(" · ").filter_map(field).collect::<Vec<_>>();
    match several.or_else(|| Some(dotted()).filter(|fields| fields.len() > 1)) {
        Some(fields) => fields,
        None => Vec::from_iter(field(&line.text)),
    }
}

fn left_out_of(key: &str, words: &str) -> String {
    let flag = if key == "budget" { "--set budget.cost=5".into() } else { flag_for(key) };
    format!("\"{words}\" is left out of its `{key}`; if it matters, pass a flag such as {flag}")
}

fn flag_for(key: &str) -> String {
    match key {
        "goal" => "--goal 'All tests pass'".into(),
        "check_command" => "--check 'npm test'".into(),
        "exit_when" => "--exit-when 'exit == 0' or --exit-when 'SERIOUS == 0'".into(),
        "max_iterations" => "--max-iterations 10".into(),
        "budget" => "--set budget.tokens=500k".into(),
        _ => format!("--set {key}=VALUE"),
    }
}

#[cfg(test)]
mod tests;
