//! The Sync log: a line for each cycle and each review, and the reviews that it makes due.
//!
//! The log is in the file, so a cadence carries over from run to run and from machine to machine.

use anyhow::Result;
use jiff::ToSpan;
use jiff::civil::{Date, DateTime};

use super::bounds::quantities;
use super::fields::Field;
use super::list::LoopMd;
use super::sections::Section;
use crate::model::tally::ReviewKind;
use crate::syntax::markdown::{self, LineKind};
use crate::syntax::text;

/// Agents read the file at every cycle, so it must not grow with each one for ever.
const CYCLES_KEPT: usize = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Cadence {
    #[default]
    Never,
    EachChange,
    BeforePullRequest,
    Cycles(u32),
    Days(u16),
    Monthly,
}

impl Cadence {
    fn read(value: &str) -> Result<Self, String> {
        let label = markdown::label(value);
        let has = |words: &str| words.split('|').any(|w| label.split(' ').any(|word| word == w));
        let count = match &quantities(value)[..] {
            [] => Some(1),
            [only] => only.number.parse::<u16>().ok().filter(|count| (1..=999).contains(count)),
            _ => None,
        };
        let never = ["never", "jamais", "no", "none", "off", "manual", "on demand", "从不"];
        let is_never =
            never.iter().any(|word| format!("{label} ").starts_with(&format!("{word} ")));
        let cadences = [
            ("change|changes|changement|modification|item", Self::EachChange, false),
            ("pull|pr|prs", Self::BeforePullRequest, false),
            ("cycle|cycles|pass|passes", Self::Cycles(count.unwrap_or(1).into()), true),
            ("daily|day|days|jour|jours", Self::Days(count.unwrap_or(1)), true),
            ("weekly|week|weeks|semaine|hebdomadaire", Self::Days(7 * count.unwrap_or(1)), true),
            ("monthly|month|mois|mensuel|mensuelle", Self::Monthly, false),
        ];
        match cadences.into_iter().filter(|(words, ..)| has(words)).collect::<Vec<_>>()[..] {
            _ if is_never => Ok(Self::Never),
            [(_, cadence, counts)] if count.is_some_and(|n| counts || n == 1) => Ok(cadence),
            _ => Err(format!(
                "cannot read the cadence `{value}`; write one of: each change, before a pull \
                 request, every 3 cycles, weekly, monthly, never"
            )),
        }
    }
}

/// When a line is written or a cadence is asked about, and the work as it then stands.
pub struct LogMoment<'a> {
    pub now: DateTime,
    /// Names the content of the work tree, LOOP.md aside.
    pub tree: Option<&'a str>,
}

impl LogMoment<'_> {
    fn short_tree(&self) -> Option<&str> {
        self.tree.map(|tree| tree.get(..8).unwrap_or(tree))
    }
}

/// One of our lines: `2026-03-01 09:30 code review after cycle 7: 2 findings, tree 1a2b3c4d`.
struct LogLine<'a> {
    index: usize,
    date: Date,
    review: Option<ReviewKind>,
    cycle: u32,
    tree: Option<&'a str>,
}

impl<'a> LogLine<'a> {
    fn read(index: usize, line: &'a str) -> Option<Self> {
        let (head, detail) = line.split_once(": ")?;
        let (date, review, cycle) = match head.split(' ').collect::<Vec<_>>()[..] {
            [date, _, "cycle", cycle] => (date, None, cycle),
            [date, _, kind, "review", "after", "cycle", n] => (date, Some(kind.parse().ok()?), n),
            _ => return None,
        };
        let tree = detail.rsplit_once(", tree ").map(|(_, tree)| tree);
        Some(Self { index, date: date.parse().ok()?, review, cycle: cycle.parse().ok()?, tree })
    }
}

impl LoopMd {
    pub fn check_cadences(&self) -> Result<()> {
        [ReviewKind::Code, ReviewKind::Security]
            .into_iter()
            .try_for_each(|r| self.cadence(r).map(drop))
    }

    /// The reviews that are due at `cycle`. `is_finishing` says that a pull request may come next.
    ///
    /// Work that has had its review is never due again, or a loop could not end.
    pub fn due_reviews(
        &self,
        moment: &LogMoment,
        cycle: u32,
        is_finishing: bool,
    ) -> Result<Vec<ReviewKind>> {
        let mut due = Vec::new();
        let records = self.records();
        for review in [ReviewKind::Code, ReviewKind::Security] {
            let last = records.iter().rfind(|record| record.review == Some(review));
            let cycles = cycle.saturating_sub(last.map_or(0, |last| last.cycle));
            let is_older = |age: jiff::Span| {
                last.is_none_or(|last| last.date.saturating_add(age) <= moment.now.date())
            };
            let has_changed = match (last.or(records.first()), moment.short_tree()) {
                (Some(LogLine { tree: Some(then), .. }), Some(now)) => *then != now,
                // With no trees to compare, only a cycle that follows the review's own counts.
                _ => cycles > last.map_or(0, |_| 1),
            };
            let is_due = match self.cadence(review)? {
                Cadence::Never => false,
                Cadence::EachChange => has_changed,
                Cadence::BeforePullRequest => has_changed && is_finishing,
                Cadence::Cycles(every) => has_changed && cycles >= every,
                Cadence::Days(days) => is_older(i32::from(days).days()),
                Cadence::Monthly => is_older(1.month()),
            };
            if is_due {
                due.push(review);
            }
        }
        Ok(due)
    }

    /// Writes the line of a cycle. A baseline takes the number of the cycle before it.
    pub fn log_cycle(&mut self, moment: &LogMoment, is_baseline: bool, detail: &str) -> Result<()> {
        let cycle = self.cycle().saturating_add((!is_baseline).into());
        self.log(moment, &format!("cycle {cycle}: {detail}"))?;
        let cycles = self.records().into_iter().filter(|record| record.review.is_none());
        // The first line stays: it is what a first review is measured from.
        let old: Vec<_> = cycles.skip(1).map(|record| record.index).collect();
        old.into_iter().rev().skip(CYCLES_KEPT).try_for_each(|at| self.remove_lines(at..at + 1))
    }

    pub fn log_review(
        &mut self,
        moment: &LogMoment,
        review: ReviewKind,
        findings: usize,
    ) -> Result<()> {
        let cycle = self.cycle();
        let findings = text::count(findings, "finding");
        self.log(moment, &format!("{review} review after cycle {cycle}: {findings}"))
    }

    /// The tree that the log names last.
    pub fn last_tree(&self) -> Option<&str> {
        self.records().last()?.tree.filter(|tree| tree.bytes().all(|b| b.is_ascii_hexdigit()))
    }

    fn log(&mut self, moment: &LogMoment, what: &str) -> Result<()> {
        if self.is_plan() {
            return Ok(());
        }
        let tree = moment.short_tree().map(|tree| format!(", tree {tree}")).unwrap_or_default();
        let time = moment.now.strftime("%Y-%m-%d %H:%M");
        self.append(Section::SyncLog, &[format!("{time} {what}{tree}")])
    }

    fn cadence(&self, review: ReviewKind) -> Result<Cadence> {
        let field = match review {
            ReviewKind::Code => Field::CodeReview,
            ReviewKind::Security => Field::SecurityAudit,
        };
        self.parsed(field, Cadence::read)
    }

    /// The number of the last cycle, over all runs.
    pub fn cycle(&self) -> u32 {
        self.records().iter().map(|record| record.cycle).max().unwrap_or_default()
    }

    fn records(&self) -> Vec<LogLine<'_>> {
        let logs = self.content.sections.iter().filter(|(section, _)| *section == Section::SyncLog);
        logs.flat_map(|(_, lines)| lines.clone())
            .filter(|&index| self.content.lines[index].kind == LineKind::Item)
            .filter_map(|index| LogLine::read(index, &self.content.lines[index].text))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Cadence, LogMoment, ReviewKind};
    use crate::tasks::loop_md::LoopMd;

    fn at<'a>(date: &str, tree: &'a str) -> LogMoment<'a> {
        LogMoment { now: format!("{date}T09:00").parse().unwrap(), tree: Some(tree) }
    }

    /// A loop whose tree `a` had its code review on 31 January, followed by `cycles` cycles.
    fn reviewed(cadence: &str, cycles: usize) -> LoopMd {
        let mut list = LoopMd::of(&format!("Goal: g\nCode review: {cadence}"));
        list.log_review(&at("2026-01-31", "a"), ReviewKind::Code, 0).unwrap();
        for _ in 0..cycles {
            list.log_cycle(&at("2026-01-31", "b"), false, "the check failed").unwrap();
        }
        list
    }

    #[test]
    fn reviews_fall_due_by_their_cadence() {
        for (cadence, cycles, date, tree, is_finishing, is_due) in [
            ("never", 40, "2030-01-01", "b", true, false),
            ("Each change", 1, "2026-01-31", "b", false, true),
            ("Each change", 5, "2026-01-31", "a", true, false),
            ("before a pull request", 5, "2026-01-31", "b", false, false),
            ("before each PR", 1, "2026-01-31", "b", true, true),
            ("every 3 cycles", 2, "2026-01-31", "b", true, false),
            ("every three cycles", 3, "2026-01-31", "b", false, true),
            ("every 40 cycles", 40, "2026-01-31", "b", false, true),
            ("weekly", 1, "2026-02-06", "b", true, false),
            ("weekly", 0, "2026-02-07", "b", false, true),
            ("monthly", 1, "2026-02-27", "b", true, false),
            ("monthly", 1, "2026-02-28", "b", false, true),
        ] {
            let list = reviewed(cadence, cycles);
            let due = list.due_reviews(&at(date, tree), list.cycle(), is_finishing).unwrap();
            assert_eq!(due == [ReviewKind::Code], is_due, "{cadence}, {cycles} cycles, {date}");
        }
    }

    #[test]
    fn an_unclear_cadence_is_refused_and_never_stays_never() {
        for cadence in ["often", "every 0 cycles", "weekly or each change", "every 2 changes"] {
            assert!(Cadence::read(cadence).is_err(), "{cadence}");
        }
        assert_eq!(Cadence::read("Never, not even weekly"), Ok(Cadence::Never));
    }

    #[test]
    fn the_log_keeps_its_reviews_its_first_cycle_and_its_latest() {
        let list = reviewed("never", 40);
        let cycles: Vec<_> = list.records().iter().map(|record| record.cycle).collect();
        assert_eq!(cycles, [0, 1].into_iter().chain(11..=40).collect::<Vec<_>>());
    }
}
