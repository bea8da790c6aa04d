//! JUnit XML, in the dialects that runners write. Test cases are counted, since totals are
//! optional, and nested suites repeat them.

use roxmltree::{Document, Node};

use crate::runners::reader::run::{Counts, TestStatus, ToolKind, ToolReader, ToolRun};
use crate::runners::reader::scan::Scan;
use crate::syntax::text::plain;

/// The parser recurses once for each level.
const DEEPEST: usize = 100;

pub const TOOL: ToolReader = ToolReader {
    name: "junit",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &[],
    marks: &[],
    read: |_, _| {},
    short_name: |name| name.split_once("::").map_or(name, |(_, test)| test),
};

/// Takes counts and names from the reports. A failure that only the output shows still stands.
pub fn overrule(runs: &mut Vec<ToolRun>, reports: &[String]) {
    if reports.is_empty() {
        return;
    }
    let mut reported = ToolRun::new(&TOOL, 0..0);
    for report in reports {
        if read(report, &mut reported).is_none() {
            reported.void = Some("a report is not complete JUnit XML");
        }
    }
    for run in runs.iter_mut().filter(|run| run.tool.kind != ToolKind::Lint) {
        let mut bare = ToolRun::new(run.tool, run.span.clone());
        bare.build_error = run.build_error;
        bare.partial = run.partial;
        bare.void = run.void;
        bare.fault = run.fault;
        if run.has_failed() && !reported.has_failed() {
            bare.fault.get_or_insert("the output shows a failure that the report leaves out");
            bare.quote(&run.detail);
        }
        *run = bare;
    }
    runs.push(reported);
}

fn read(report: &str, run: &mut ToolRun) -> Option<()> {
    // Runners copy colour codes into messages, though XML forbids them.
    let report =
        report.replace("&#27;", "\x1b").replace("&#x1B;", "\x1b").replace("&#x1b;", "\x1b");
    let report = plain(report.trim_start_matches('\u{feff}').trim_start());
    if is_too_deep(&report) {
        return None;
    }
    let document = Document::parse(&report).ok()?;
    let named = |name| document.descendants().filter(move |node| node.has_tag_name(name));
    named("testsuites").chain(named("testsuite")).next()?;
    run.counts = run.counts + Counts::tests(0, 0, 0);
    named("testcase").for_each(|case| read_case(case, run));

    for suite in named("testsuite").chain(named("testsuites")) {
        let total = |name| suite.attribute(name).map_or(0, Scan::number);
        let failed = total("failures") + total("errors");
        let mut inside = suite.descendants().skip(1);
        if !inside.clone().any(|node| node.tag_name().name().starts_with("test")) {
            // Totals with no suite under them prove nothing, but their failures stand.
            let tests = if suite.has_tag_name("testsuite") { total("tests") } else { 0 };
            run.counts = run.counts + Counts::out_of(tests, failed, total("skipped"));
        } else if total("failures") > 0
            && !run.has_failed()
            && !inside.any(|node| node.has_tag_name("failure"))
        {
            run.counts = run.counts + Counts::findings(failed);
        } else if !run.has_failed() && (problem(suite).is_some() || total("errors") > 0) {
            run.fault = Some("a suite failed outside its tests");
        }
    }
    Some(())
}

fn read_case(case: Node, run: &mut ToolRun) {
    let test = case.attribute("name").unwrap_or("unnamed").trim();
    let name = match case.attribute("classname").map(str::trim) {
        Some(class) if !class.is_empty() && class != test => format!("{class}::{test}"),
        _ => test.to_owned(),
    };
    let is_skipped = case.children().any(|child| child.has_tag_name("skipped"))
        || matches!(case.attribute("status"), Some("notrun" | "disabled" | "skipped"));
    // node gives a failing `todo` test both marks; pytest, a skipped one whose teardown raised.
    let problem = problem(case).filter(|problem| !is_skipped || problem.has_tag_name("error"));
    let status = match problem {
        Some(_) => TestStatus::Failed,
        None if is_skipped => TestStatus::Skipped,
        None => TestStatus::Passed,
    };
    run.count(status);
    let Some(problem) = problem else { return run.record(status, name) };

    let message = problem.attribute("message").unwrap_or_default();
    let body = problem.text().unwrap_or_default();
    run.show(&name);
    run.quote(message);
    // The body repeats source code, so it only identifies a failure that has no message.
    if message.is_empty() {
        run.quote(body)
    } else {
        run.show(body)
    }
    if message == "collection failure" { run.did_not_build() } else { run.fail(name) }
}

fn problem<'a>(node: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    node.children().find(|child| child.has_tag_name("failure") || child.has_tag_name("error"))
}

fn is_too_deep(xml: &str) -> bool {
    let markup =
        xml.split("<![CDATA[").map(|part| part.split_once("]]>").map_or(part, |(_, rest)| rest));
    let mut depth = 0_usize;
    markup.flat_map(|part| part.split('<').skip(1)).any(|tag| {
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.starts_with(['!', '?']) && !tag.trim_end().ends_with("/>") {
            depth += 1;
        }
        depth > DEEPEST
    })
}
