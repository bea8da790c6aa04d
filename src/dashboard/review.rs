//! What a person judges a run by: its view, with Markdown parsed for the page.

use serde::Serialize;

use super::markdown::{self, Node};
use super::texts::Trees;
use crate::model::pass::Pass;
use crate::report::change::Work;
use crate::report::view::View;
use crate::report::{delivery, next, summary};

#[derive(Serialize)]
pub struct Review<'a> {
    request: Option<&'a str>,
    #[serde(flatten)]
    work: Work<'a>,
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
    Review {
        request: record.arming.request(),
        work: view.work(),
        fixed: view.mended(),
        declared: view.declared(),
        judged: Trees::between(record.base_tree(), judged),
        unjudged: Trees::between(judged, record.unjudged().map(|(tree, _)| tree)),
        is_guarded: view.definition().is_some_and(|definition| definition.hardened),
        warnings: markdown::parse(&summary::warnings(view)),
        next: markdown::parse(&next.join("\n\n")),
    }
}
