//! Filling in a language's templates, to put probes and mutants into a file.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::language::Language;
use super::probing::{Load, Probing};
use super::survey::{PartKind, Site, Survey};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mutation {
    Skipped,
    ForcedTrue,
    ForcedFalse,
}

/// What one file is to get. The keys are indices of [`Survey::parts`], and the numbers are ids.
#[derive(Default)]
pub struct Instruments {
    pub probes: BTreeMap<usize, usize>,
    pub mutants: BTreeMap<usize, (usize, Mutation)>,
    /// The id of the probe that says that the file has run.
    pub load: usize,
}

/// Text to put around some code.
struct Wrap {
    span: Range<usize>,
    open: String,
    close: String,
}

impl Instruments {
    /// Whether the file would get any probe.
    pub fn can_measure(&self, language: &Language, survey: &Survey) -> bool {
        let has_load = language.probing.load != Load::AnyFunction || functions(survey).count() > 0;
        !self.probes.is_empty() || has_load && survey.is_understood
    }

    /// The texts to insert, each with its offset, in order. `folder` is where the probes record.
    pub fn insertions(
        &self,
        language: &Language,
        survey: &Survey,
        length: usize,
        folder: &str,
    ) -> Vec<(usize, String)> {
        let probing = &language.probing;
        let mut all = vec![(0, probing.top.to_owned())];
        all.extend(survey.imports_at.map(|offset| (offset, probing.imports.to_owned())));
        all.extend(in_order(self.wraps(probing, survey)));
        if let (Load::First(load), None) = (probing.load, &survey.entry) {
            all.push((length, format!("\n{load}")));
        }
        all.push((length, probing.bottom.to_owned()));
        all.sort_by_key(|(offset, _)| *offset);
        // The load probe has the last slot. The folder comes last, since it may hold any word.
        let values = [
            ("%id%", self.load.to_string()),
            ("%file%", self.load.to_string()),
            ("%slot%", self.probes.len().to_string()),
            ("%slots%", (self.probes.len() + 1).to_string()),
            ("%runtime%", (probing.quote)(probing.runtime)),
            ("%folder%", (probing.quote)(folder)),
        ];
        for (_, text) in &mut all {
            for (word, value) in &values {
                *text = text.replace(word, value);
            }
        }
        all
    }

    /// Of two around the same code, the outer one comes first.
    fn wraps(&self, probing: &Probing, survey: &Survey) -> Vec<Wrap> {
        let fill = |template: &str, part: usize, id: usize, slot: usize| {
            let up = probing.up.repeat(survey.parts[part].depth);
            let text = template.replace("%up%", &up).replace("%id%", &id.to_string());
            text.replace("%slot%", &slot.to_string())
        };
        let mut hits = Vec::new();
        if let (Load::First(load), Some(entry)) = (probing.load, &survey.entry) {
            hits.push((entry, load.to_owned()));
        }
        let mut probes: Vec<_> = self.probes.iter().map(|(part, id)| (*part, *id)).collect();
        if probing.load == Load::AnyFunction && probes.is_empty() {
            probes = functions(survey).map(|part| (part, self.load)).collect();
        }
        for (index, (part, id)) in probes.into_iter().enumerate() {
            let slot = index.min(self.probes.len());
            if let Some(site) = &survey.parts[part].site {
                hits.push((site, fill(probing.hit, part, id, slot)));
            }
        }

        let mut mutants = Vec::new();
        for (&part, &(id, mutation)) in &self.mutants {
            let mut on = fill(probing.on, part, id, 0);
            let (span, template) = match (&survey.parts[part].site, mutation) {
                (Some(Site::Statement(span)), _) => (span, probing.skipped),
                (Some(Site::Expression(span)), Mutation::ForcedTrue) => (span, probing.forced_true),
                (Some(Site::Expression(span)), _) => (span, probing.forced_false),
                _ => continue,
            };
            // Python allows no statement in front of an `if`, so there the probe joins the switch.
            let is_in_front = |(site, _): &(&Site, String)| matches!(site, Site::Before(block) if block.start == span.start);
            if template.contains("%hit_and_on%")
                && let Some(index) = hits.iter().position(is_in_front)
            {
                on = probing
                    .expression
                    .replace("%hit%", &hits.remove(index).1)
                    .replace("%code%", &on);
            }
            mutants
                .push(Wrap::new(span, &template.replace("%hit_and_on%", &on).replace("%on%", &on)));
        }

        let mut wraps = Vec::new();
        for (site, hit) in hits {
            let statement = probing.statement.replace("%hit%", &hit);
            wraps.push(match site {
                Site::Before(span) => Wrap::new(span, &statement),
                Site::Statement(span) => Wrap::new(span, &format!("{{{statement}%code% }}")),
                Site::Expression(span) => {
                    Wrap::new(span, &probing.expression.replace("%hit%", &hit))
                }
            });
        }
        wraps.extend(mutants);
        wraps
    }
}

impl Wrap {
    fn new(span: &Range<usize>, template: &str) -> Self {
        let (open, close) = template.split_once("%code%").unwrap_or((template, ""));
        Self { span: span.clone(), open: open.to_owned(), close: close.to_owned() }
    }
}

/// The indices of the functions that can take a probe.
fn functions(survey: &Survey) -> impl Iterator<Item = usize> {
    (0..survey.parts.len()).filter(|index| {
        survey.parts[*index].kind == PartKind::Function && survey.parts[*index].has_site()
    })
}

/// At one offset, what ends there is closed from the inside out before anything is opened.
fn in_order(mut wraps: Vec<Wrap>) -> Vec<(usize, String)> {
    wraps.sort_by_key(|wrap| (wrap.span.start, Reverse(wrap.span.end)));
    let closings = wraps.iter().rev().map(|wrap| (wrap.span.end, wrap.close.clone()));
    let openings = wraps.iter().map(|wrap| (wrap.span.start, wrap.open.clone()));
    closings.chain(openings).collect()
}
