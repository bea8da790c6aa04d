//! Choosing the probes and the mutants of a change.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use super::probed_file::ProbedFile;
use super::source_file::SourceFile;
use super::{Expectation, Mutant, Probes, changed, unbuilt, uncalled};
use crate::change::diff::Diff;
use crate::change::file::{Change, NEW, Side};
use crate::change::mixes::DOCUMENTS;
use crate::change::roles::{self, FileRole};
use crate::change::suite::pairing::TestCode;
use crate::change::words::{file_name, matches, stem};
use crate::model::protection::Spot;
use crate::syntax::source::{Instruments, Kind, Mutation, Part, PartKind};
use crate::syntax::text::identifiers;

impl Diff<'_> {
    /// This parses every changed source file.
    pub fn probes(&self, with_mutants: bool) -> Probes {
        let mut probes = Probes { covers_all: !self.has_allowed_changes(), ..Probes::default() };
        let mut files = Vec::new();
        for change in self.changes_of(Side::Code).filter(|change| is_product(change)) {
            match SourceFile::of(change) {
                Some(file) => files.push(file),
                None => probes.leave_unprobed(change),
            }
        }
        let changed = changed::parts(&files);

        let (mut chosen, mut probed_parts) = (Vec::new(), Vec::new());
        for (index, (file, changed)) in files.iter().zip(&changed).enumerate() {
            if file.has_nothing_to_run() {
                continue;
            }
            let mut instruments = probes.add_spots(file, changed);
            let survey = &file.surveys[NEW];
            if file.change.new.is_none() || !instruments.can_measure(file.language, survey) {
                probes.leave_unprobed(file.change);
                continue;
            }
            if file.empties_a_function() {
                probes.leave_unprobed(file.change);
            }
            if with_mutants {
                probes.add_mutants(file, changed, &mut instruments);
            }
            let parts: Vec<_> = instruments.probes.keys().copied().collect();
            probes.covers_all &= file.changes_only_within(&parts);
            probed_parts.extend(parts.iter().map(|part| (index, &survey.parts[*part])));
            chosen.push((file, instruments));
        }

        for (file, mut instruments) in chosen {
            let path = &file.change.path;
            instruments.load = probes.spots.len() + probes.loads.len();
            probes.loads.push(path.clone());
            if let Some(probed) = ProbedFile::new(file, instruments) {
                probes.files.insert(path.clone(), Rc::new(probed));
            }
            if unbuilt::is_optional(self, file) {
                probes.optional.insert(path.clone());
            }
        }
        for (file, part) in uncalled::among(self, &files, &probed_parts) {
            probes.uncalled.push(spot(&files[file], part));
        }
        let named = self.named_in_tests(&new_names(&files, &probed_parts));
        probes.is_named = !named.is_empty();
        for (id, spot) in probes.spots.iter().enumerate() {
            if identifiers(&spot.name).last().is_some_and(|name| named.contains(name)) {
                probes.named_spots.insert(id);
            }
        }
        probes
    }

    fn named_in_tests(&self, names: &HashSet<&str>) -> HashSet<&str> {
        let files = self.changes.iter().filter(|change| change.role == FileRole::Test);
        let inline = self.changes.iter().flat_map(|change| TestCode::all(change, NEW));
        let texts = files.map(Change::new_text).chain(inline.map(|code| code.text));
        texts.flat_map(identifiers).filter(|word| names.contains(word)).collect()
    }
}

impl Probes {
    fn leave_unprobed(&mut self, change: &Change) {
        self.covers_all = false;
        if change.new.is_some() {
            self.unprobed.push(change.path.clone());
        }
    }

    fn add_spots(&mut self, file: &SourceFile, changed: &BTreeSet<usize>) -> Instruments {
        let (parts, mut instruments) = (&file.surveys[NEW].parts, Instruments::default());
        for &index in changed {
            let part = &parts[index];
            if matches!(part.kind, PartKind::Function | PartKind::Branch) && part.has_site() {
                self.expectations.push(expectation(parts, part, &instruments));
                instruments.probes.insert(index, self.spots.len());
                self.spots.push(spot(file, part));
            }
        }
        instruments
    }

    fn add_mutants(
        &mut self,
        file: &SourceFile,
        changed: &BTreeSet<usize>,
        instruments: &mut Instruments,
    ) {
        let (parts, mut lines) = (&file.surveys[NEW].parts, HashSet::new());
        for &index in changed {
            let part = &parts[index];
            let (mutation, what) = match part.kind {
                PartKind::Function | PartKind::Branch => continue,
                PartKind::Statement => (Mutation::Skipped, "statement skipped"),
                // To skip a statement of the branch asks nearly the same as to force this false.
                PartKind::Condition
                    if part.can_be_forced_true() && skips_in_branch(parts, index, changed) =>
                {
                    (Mutation::ForcedTrue, "condition forced true")
                }
                PartKind::Condition => (Mutation::ForcedFalse, "condition forced false"),
            };
            if let Some(spot) = expectation(parts, part, instruments).parent
                && lines.insert(part.line)
            {
                instruments.mutants.insert(index, (self.mutants.len(), mutation));
                let path = file.change.path.clone();
                self.mutants.push(Mutant { path, line: part.line, what: what.into(), spot });
            }
        }
    }
}

fn is_product(change: &Change) -> bool {
    let path = &change.path;
    let is_document = matches(DOCUMENTS, file_name(path)) || matches("doc/* docs/*", path);
    let is_for_tests =
        matches!(change.role, FileRole::Test | FileRole::Fixture | FileRole::IgnoreRules);
    !change.is_generated && !is_for_tests && (roles::is_code(path) || !is_document)
}

fn spot(file: &SourceFile, part: &Part) -> Spot {
    Spot {
        path: file.change.path.clone(),
        line: part.line,
        last_line: part.last_line,
        name: part.name.clone(),
        is_branch: part.kind == PartKind::Branch,
    }
}

fn expectation(parts: &[Part], part: &Part, instruments: &Instruments) -> Expectation {
    let mut expectation = Expectation { parent: None, is_conditional: part.is_conditional };
    for around in std::iter::successors(part.parent, |index| parts[*index].parent) {
        expectation.parent = instruments.probes.get(&around).copied();
        if expectation.parent.is_some() {
            break;
        }
        expectation.is_conditional |= parts[around].is_conditional;
    }
    expectation
}

/// Whether the branch that a condition leads to has a changed statement that can be skipped.
fn skips_in_branch(parts: &[Part], condition: usize, changed: &BTreeSet<usize>) -> bool {
    let Some(branch) = &parts[condition].then else { return false };
    let later = changed.range(condition..).map(|index| &parts[*index]);
    let mut inside = later.take_while(|part| part.span.start < branch.end);
    inside.any(|part| part.kind == PartKind::Statement)
}

/// The names of the new functions that have probes, and of the new classes and files around them.
fn new_names<'a>(files: &'a [SourceFile], probed: &[(usize, &'a Part)]) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for (index, part) in probed.iter().filter(|(_, part)| part.kind == PartKind::Function) {
        let file = &files[*index];
        for item in file.items(NEW).filter(|item| item.span.contains(&part.span.start)) {
            let is_definition = matches!(item.kind, Kind::Function | Kind::Test | Kind::Group);
            if is_definition && !file.had(item) {
                names.extend(identifiers(&item.name).last());
            }
        }
        if file.change.old.is_none() {
            names.extend(identifiers(stem(&file.change.path)));
        }
    }
    names
}
