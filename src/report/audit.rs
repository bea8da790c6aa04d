//! What `audit` prints.

use std::path::Path;

use super::change::ExaminedWork;
use super::finding::remedy;
use super::markdown::{self, Section};
use super::unprotected::Unprotected;
use super::{sections, summary};
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::pass::Pass;
use crate::syntax::text::{bullets, count, fenced};
use crate::sys::names;

pub fn findings(findings: &[Finding], base: &str) -> String {
    let line = |finding: &Finding| {
        let weight = if finding.is_blocking() { "blocking" } else { "warning" };
        format!("{weight}: {finding} [{}]\n  {}\n", finding.detail.kind(), remedy(finding))
    };
    let blocking = findings.iter().filter(|finding| finding.is_blocking()).count();
    let warnings = count(findings.len() - blocking, "warning");
    let (lines, blocking) = (findings.iter().map(line), count(blocking, "blocking finding"));
    format!("{}{blocking} and {warnings} since {base}.", lines.collect::<String>())
}

/// Markdown, as for a comment on a pull request.
pub fn verdict(pass: &Pass, root: &Path, base: &str) -> String {
    let doubt = pass.objection().map(|doubt| format!(", but {doubt}")).unwrap_or_default();
    let line = markdown::text(&format!("Since {base}: {}{doubt}.", pass.showed()));
    let red =
        pass.checks.iter().filter(|check| check.reading.outcome != Outcome::Pass && !check.hidden);
    let mut sections = vec![
        Section::new(
            "Findings",
            bullets(pass.findings.iter().map(|finding| markdown::text(&finding.to_string()))),
        ),
        Section::new("Output", red.map(|check| fenced(&check.reading.excerpt) + "\n\n").collect()),
    ];
    if let Some(trials) = &pass.trials {
        let mut unprotected = Unprotected::of(&trials.protection, None);
        // An audit keeps no snapshot, and the files that it has judged are those on disk.
        for place in &mut unprotected.places {
            place.quote(&std::fs::read(root.join(names::path(&place.path))).unwrap_or_default());
        }
        sections.push(sections::unprotected(&unprotected));
    }
    sections.extend(sections::of_work(&ExaminedWork::of(pass)));
    let sections = markdown::document(&sections, 2, summary::MAX_SIZE);
    format!("# {}\n\n{line}\n\n{sections}", pass.grade()).trim_end().to_owned()
}
