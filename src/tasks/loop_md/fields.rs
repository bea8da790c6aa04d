//! The fields that describe the loop: `**Goal:** CI passes on main`.

use super::sections::Sections;
use crate::syntax::markdown::{self, Line, LineKind};
use crate::syntax::mistake::Mistake;
use crate::tasks::notation::wraps;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Goal,
    StopCondition,
    HumanGate,
    Bounds,
    CodeReview,
    SecurityAudit,
}

const FIELDS: [(Field, &str); 6] = [
    (Field::Goal, "goal|objectif|but|目标"),
    (Field::StopCondition, "stop condition|condition d arret|停止条件"),
    (Field::HumanGate, "human gate|human gates|validation humaine"),
    (Field::Bounds, "bounds|limits|limites|bornes"),
    (Field::CodeReview, "code review|revue de code|代码审查"),
    (Field::SecurityAudit, "security audit|security review|audit de securite|安全审计"),
];

#[derive(Debug)]
pub struct FieldLine {
    pub field: Field,
    /// Counted from 1.
    pub line: usize,
    pub value: String,
}

/// Each field outside the sections.
pub fn find(lines: &[Line], sections: &Sections) -> Result<Vec<FieldLine>, Mistake> {
    let mut fields: Vec<FieldLine> = Vec::new();
    for index in (0..lines.len()).filter(|at| !sections.iter().any(|part| part.1.contains(at))) {
        let Some((field, value)) = field_at(&lines[index..]) else { continue };
        if let Some(FieldLine { line: first, value: other, .. }) =
            fields.iter().find(|known| known.field == field && known.value != value)
        {
            let message = format!("line {first} already says `{other}`; keep one of them");
            return Err(Mistake { line: index + 1, message });
        }
        fields.push(FieldLine { field, line: index + 1, value });
    }
    if fields.iter().all(|known| known.field != Field::Goal) {
        let message = "no goal; add a line such as `**Goal:** CI passes on main`".into();
        return Err(Mistake { line: 1, message });
    }
    Ok(fields)
}

pub fn has_goal(lines: &[Line]) -> bool {
    (0..lines.len()).any(|at| matches!(field_at(&lines[at..]), Some((Field::Goal, _))))
}

/// A field on the first of these lines. Its value may stand on the lines below.
pub fn field_at(lines: &[Line]) -> Option<(Field, String)> {
    let (line, rest) = lines.split_first()?;
    let (key, value) = match (line.kind, markdown::TableRow::key_and_value(&line.text)) {
        (LineKind::Text, Some((key, value))) => (markdown::label(key), value),
        (LineKind::Text | LineKind::Item, None) => markdown::field(&line.text)?,
        (LineKind::Heading(_), _) => {
            markdown::field(&line.text).unwrap_or((markdown::label(&line.text), ""))
        }
        _ => return None,
    };
    let field = field_named(&key)?;
    let is_list_of_demands = matches!(field, Field::StopCondition | Field::Bounds);
    let takes_all = value.is_empty() || (is_list_of_demands && line.kind != LineKind::Item);
    let goes_on = |below: &&Line| {
        let key = markdown::field(&below.text).map(|(key, _)| key);
        match (below.kind, key) {
            (_, Some(key)) if key == "cadence" || field_named(&key).is_some() => false,
            (LineKind::Text, key) if below.text.starts_with('*') => {
                takes_all && key.is_none() && wraps(below)
            }
            (LineKind::Item, _) => takes_all || below.indent > line.indent + 1,
            _ => wraps(below),
        }
    };
    // A blank line ends the value, unless a list follows.
    let gap =
        rest.iter().take_while(|below| value.is_empty() && below.kind == LineKind::Blank).count();
    let stretches = rest[gap..].chunk_by(|above, _| above.kind == LineKind::Blank);
    let more = stretches.map_while(|lines| match lines {
        [below] => Some(below),
        _ => lines.last().filter(|below| below.kind == LineKind::Item),
    });
    let more = more.take_while(goes_on).map(|below| below.text.as_str());
    let value = [value].into_iter().chain(more).collect::<Vec<_>>().join(" ").trim().to_owned();
    (!value.is_empty()).then_some((field, value))
}

fn field_named(key: &str) -> Option<Field> {
    let found = FIELDS.iter().find(|(_, names)| names.split('|').any(|name| name == key));
    found.map(|(field, _)| *field)
}

#[cfg(test)]
mod tests {
    use super::Field;
    use crate::tasks::loop_md::LoopMd;

    #[test]
    fn a_field_is_read_in_every_spelling() {
        for goal in [
            "**Goal:** be green\n**Cadence:** daily",
            "- **Objectif** : be\n  green",
            "## Goal\n\nbe green\n\nMore prose.",
            "| Field | Value |\n|--|--|\n| Goal | be green |\n| Bounds | 3 cycles |",
        ] {
            assert_eq!(LoopMd::of(goal).field(Field::Goal), Some("be green"), "{goal}");
        }
    }
}
