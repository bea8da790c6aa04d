//! A review as Markdown, for the summary and for a pull request.
//!
//! Many readers stop after one screen. So the opening sums up every later section in a line, and
//! up to the tests each fact takes one line.

use super::change::{ExaminedWork, OldTest};
use super::files::{ChangedFile, Files};
use super::markdown::{Section, block, code, labelled, text};
use super::requirements::Evidenced;
use super::test_names::briefly;
use super::unprotected::Unprotected;
use super::view::Review;
use super::{digest, word_diff};
use crate::model::journal::State;
use crate::model::requirement::RequirementState;
use crate::store::runs::Run;
use crate::syntax::text::{bullets, clip, count, gist, some_of};

/// How many tests are shown with their source, and how many of anything are named.
const MAX_SOURCES: usize = 20;
const MAX_NAMES: usize = 50;
const MAX_FILES: usize = 200;
/// In characters, for one remark, need or requirement.
const MAX_LINE: usize = 1200;
const MAX_REQUEST: usize = 20_000;
/// A request that would make the requirements longer than this follows the files.
const MAX_LINES_OF_REQUIREMENTS: usize = 14;

/// The six parts of a review. `run` gives the patch of a small change.
pub fn of_review(review: &Review, run: &Run) -> Vec<Section> {
    let request = clip(review.request.unwrap_or_default(), MAX_REQUEST);
    let (lines, listed) = (request.lines().count(), review.requirements.list.len());
    let (mut early, mut late) = (String::new(), String::new());
    if lines == 1 {
        early = labelled("Request", &request);
    } else if lines + listed > MAX_LINES_OF_REQUIREMENTS {
        let first_line = gist(request.lines().next().unwrap_or_default(), 300);
        early = labelled("Request", &format!("{first_line} (all {lines} lines follow the files)"));
        late = block(&request, "");
    } else if lines > 1 {
        early = format!("**Request:**\n{}\n\n", block(&request, ""));
    }
    let requirements = bullets(review.requirements.list.iter().map(requirement));
    let remarks = review.remarks.lines(MAX_LINE);
    let mut sections = vec![
        Section::new("", opening(review)),
        Section::new("Requirements", early + &requirements),
        Section::new(
            "Warnings and decisions",
            bullets(remarks.iter().map(|line| text(&capital(line)))),
        ),
        unprotected(&review.unprotected),
    ];
    sections.extend(of_work(&review.work));
    sections.push(Section::new("Red before, and green now", names(&review.mended)));
    sections.push(Section::new("Files", files(&review.files)));
    if matches!(review.state, State::NeedsReview | State::Tampered) {
        let patch = review.files.small_patch(run).map(|patch| whole_change(&patch));
        sections.push(Section::new("The whole change", patch.unwrap_or_default()));
    }
    sections.push(Section::new("The request", late));
    sections
}

fn opening(review: &Review) -> String {
    let mut opening = labelled("Verdict", &clip(&review.verdict, 4000));
    if let Some(changed) = &review.changed_since {
        opening += &labelled("Stale", &changed.sentence());
    }
    let facts: Vec<_> = digest::facts(review).into_iter().map(|fact| capital(&fact)).collect();
    if !facts.is_empty() {
        opening += &labelled("In short", &(facts.join(". ") + "."));
    }
    if !review.needs.is_empty() {
        // While a run is armed, the agent is sent back for these.
        opening += if review.state == State::Armed { "**Open:**\n" } else { "**Needs you:**\n" };
        opening += &bullets(review.needs.iter().map(|need| text(&gist(need, MAX_LINE))));
    }
    opening
}

fn requirement(Evidenced { requirement, .. }: &Evidenced) -> String {
    let evidence = &requirement.evidence;
    let (state, evidence) = match requirement.state {
        RequirementState::Shown => ("Met", format!("Shown by {}", briefly(evidence, 6))),
        RequirementState::Tested => ("Met", format!("Tested by {}", briefly(evidence, 6))),
        RequirementState::Read => ("Met", format!("No test; read in {}", some_of(evidence, 6))),
        RequirementState::Missing => ("Missing", gist(&evidence.join("; "), MAX_LINE)),
    };
    let asked = gist(requirement.text.trim_end_matches('.'), MAX_LINE);
    format!("**{state}:** {}. {}", text(&asked), text(&evidence))
}

pub fn unprotected(unprotected: &Unprotected) -> Section {
    let mut lines = Vec::new();
    // These come first, since they take a line each however many places follow.
    if !unprotected.unrun_tests.is_empty() {
        let tests = some_of(unprotected.unrun_tests, MAX_NAMES);
        lines.push(text(&format!("The check never runs these new tests: {tests}")));
    }
    if !unprotected.unmeasured.is_empty() {
        let paths = some_of(unprotected.unmeasured, MAX_NAMES);
        lines.push(text(&format!("No test is known to run these files: {paths}")));
    }
    for place in &unprotected.places {
        let mut line = text(&format!("{}:{}: {}", place.path, place.line, place.what));
        if !place.lines.is_empty() {
            let lines: Vec<_> = place.lines.iter().map(|line| line.trim()).collect();
            line += &format!(": {}", code(&gist(&lines.join(" ⏎ "), 300)));
        }
        lines.push(line);
    }
    if unprotected.more_survivors > 0 {
        let more = count(unprotected.more_survivors, "more line");
        lines.push(format!("And {more} in those files, to which no test notices a change"));
    }
    if let Some(tried) = &unprotected.tried
        && !lines.is_empty()
    {
        lines.push(format!("Mutants: {tried}"));
    }
    Section::new("What no test protects", bullets(lines))
}

/// The old tests that changed, and then the new ones.
pub fn of_work(work: &ExaminedWork) -> Vec<Section> {
    let shown = format!("{}\n{}", names(work.shown), work.caveat.as_deref().unwrap_or_default());
    vec![
        Section::new("Old tests that changed", old_tests(work)),
        Section::new("New tests", new_tests(work)),
        Section::new("Tests that show the change", shown.trim_start().to_owned()),
        Section::new("Red before, and still red", names(&work.still_red)),
    ]
}

fn old_tests(work: &ExaminedWork) -> String {
    let mut body = String::new();
    for OldTest { edit, judgement, lines, .. } in work.old_tests.iter().take(MAX_SOURCES) {
        body += &format!("{}. {judgement}\n", text(&edit.label()));
        if !lines.is_empty() {
            body += &format!("{}\n", block(&word_diff::patch(lines), "diff"));
        }
        body += "\n";
    }
    let rest = work.old_tests.iter().skip(MAX_SOURCES);
    let rest: Vec<_> = rest.map(|test| test.edit.label()).collect();
    for (label, names) in [("Also changed", &rest[..]), ("Went", work.went), ("Came", work.came)] {
        if !names.is_empty() {
            body += &format!("{label}: {}\n\n", text(&some_of(names, MAX_NAMES)));
        }
    }
    body
}

fn new_tests(work: &ExaminedWork) -> String {
    let (quoted, rest) = work.new_tests.split_at(work.new_tests.len().min(MAX_SOURCES));
    let mut body = String::new();
    for in_file in quoted.chunk_by(|one, other| one.path == other.path) {
        let sources: Vec<_> = in_file.iter().map(|test| test.source).collect();
        let path = text(in_file[0].path);
        body += &format!("In {path}:\n{}\n\n", block(&sources.join("\n\n"), ""));
    }
    let rest: Vec<_> = rest.iter().map(|test| test.name.unwrap_or(test.path)).collect();
    if !rest.is_empty() {
        body += &format!("Also new: {}\n", text(&some_of(&rest, MAX_NAMES)));
    }
    body
}

fn files(files: &Files) -> String {
    let line = |file: &ChangedFile| {
        let ChangedFile { added, removed, .. } = file;
        let size = if file.is_binary { "binary".into() } else { format!("+{added} -{removed}") };
        let whose = if file.is_earlier { ", by the earlier run" } else { "" };
        format!("{}: {size}{whose}", text(&file.path))
    };
    first_of(files.list.iter().map(line).collect(), MAX_FILES)
}

/// Without the lines of git's own that say nothing to a reader.
fn whole_change(patch: &str) -> String {
    let is_noise = |line: &str| line.starts_with("diff --git ") || line.starts_with("index ");
    let lines: Vec<_> =
        patch.lines().filter(|line| !is_noise(line)).map(|line| clip(line, MAX_LINE)).collect();
    block(&lines.join("\n"), "diff")
}

fn names(tests: &[impl AsRef<str>]) -> String {
    first_of(tests.iter().map(|test| text(&clip(test.as_ref(), 300))).collect(), MAX_NAMES)
}

/// A list, which says so if it is cut short.
fn first_of(mut lines: Vec<String>, most: usize) -> String {
    if lines.len() > most {
        let more = lines.split_off(most).len();
        lines.push(format!("and {more} more"));
    }
    bullets(lines)
}

/// Only for our own clauses, since a file or a test keeps the case of its name.
fn capital(clause: &str) -> String {
    let mut letters = clause.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
