//! Changing a box or a story, which is marked where it stands and never moved.

use anyhow::{Result, ensure};

use super::list::{ListContent, ListForm, LoopMd, located, section_of};
use super::sections::Section;
use crate::model::item::Item;
use crate::syntax::mistake::Mistake;
use crate::tasks::listed::{self, Listed, Patch};
use crate::tasks::vocabulary::Status;
use crate::tasks::{notation, stories};

impl LoopMd {
    pub(super) fn listed(&self, sections: &[Section], id: &str) -> Option<Listed> {
        let is_wanted = |task: &&Listed| task.item.id == id && sections.contains(&section_of(task));
        self.content.listed.iter().find(is_wanted).cloned()
    }

    /// Finishing a task changes only its boxes or its field, so only the journal has the evidence.
    pub(super) fn mark(&mut self, task: &Listed, to: Section, note: &str) -> Result<()> {
        let patches = match (task.status, to) {
            (_, Section::Done) | (Status::Done, _) => task.switch.to(to == Section::Done),
            (_, Section::Blocked) => vec![self.note(task, "blocked", note)],
            _ => vec![self.note(task, "answer", if note.is_empty() { "go on" } else { note })],
        };
        self.patch(patches)?;
        // One that was blocked before it was ticked is blocked again.
        let expected = if task.status == Status::Done { &[to, Section::Blocked] } else { &[to; 2] };
        let message = "this item cannot be marked as it stands; edit it by hand".into();
        let mistake = Mistake { line: task.line, message };
        ensure!(self.has(expected, &task.item.id), located(&self.path, &mistake));
        Ok(())
    }

    fn note(&self, task: &Listed, kind: &str, note: &str) -> Patch {
        let written = match self.content.form {
            ListForm::Stories => serde_json::Value::from(format!("{kind}: {note}")).to_string(),
            ListForm::LoopMd | ListForm::Checklist => format!("{kind}: {}", notation::escape(note)),
        };
        Patch::new(task.note.range.clone(), task.note.text.clone() + &written)
    }

    pub(super) fn add_stories(&mut self, items: &[Item]) -> Result<()> {
        let addition = stories::addition(&self.file.text, items);
        self.patch(vec![addition.map_err(|mistake| located(&self.path, &mistake))?])
    }

    pub(super) fn patch(&mut self, patches: Vec<Patch>) -> Result<()> {
        let edited = listed::patched(&self.file.text, patches);
        self.content = ListContent::of(&self.path, &edited)?;
        self.file.text = edited;
        Ok(())
    }
}
