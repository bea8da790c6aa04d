//! What a person judges a run by: its view, with Markdown parsed for the page.

use serde::Serialize;

use super::markdown::{self, Node};
use super::texts::Trees;
use crate::model::pass::Pass;
use crate::report::view::{self, View};
use crate::report::{self, delivery, next};
use crate::syntax::text::bullets;

#[derive(Serialize)]
pub struct Review<'a> {
    #[serde(flatten)]
    review: view::Review<'a>,
    edits: serde_json::Value,
    fixed: Vec<&'a str>,
    declared: Vec<&'a str>,
    /// From the base to the files that were judged last, and from those to the files at the ending.
    judged: Option<Trees<'a>>,
    unjudged: Option<Trees<'a>>,
    is_guarded: bool,
    warnings: Vec<Node>,
    next: Vec<Node>,
}

pub fn of<'a>(view: &View<'a>) -> Review<'a> {
    let (run, record) = (view.run, view.record);
    let judged = view.pass.and_then(Pass::tree_after);
    let next = [next::section(run, view.definition()), delivery::section(run)];
    let review = view.review();
    let warnings = review.remarks.warnings.iter().map(|warning| report::markdown::text(warning));
    Review {
        edits: serde_json::json!(review.work.old_tests),
        fixed: review.mended.clone(),
        declared: record.own_declarations().map(|declared| declared.reason.as_str()).collect(),
        judged: Trees::between(record.base_tree(), judged),
        unjudged: Trees::between(judged, record.unjudged().map(|(tree, _)| tree)),
        is_guarded: view.definition().is_some_and(|definition| definition.hardened),
        warnings: markdown::parse(&bullets(warnings)),
        next: markdown::parse(&next.join("\n\n")),
        review,
    }
}
