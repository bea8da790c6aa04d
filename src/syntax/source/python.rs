//! Python, with pytest, unittest and doctest.

use std::ops::Range;

use super::language::{Examples, Language, lines};

pub static PYTHON: Language = Language {
    failure: "raise RuntimeError('hollow')",
    examples: Some(Examples { find: examples, alone, run_unasked: false }),
    test_files: "test_* *_test *_tests test tests",
    setup_files: "conftest",
    traces: &["def test", "async def test"],
    evidence: "*TestCase",
    hooks: "autouse setUp* tearDown* asyncSetUp setup setup_method setup_class setup_module \
        setup_function teardown teardown_method pytest_* pytestmark collect_ignore* load_tests",
    skips: "skip skipif skipIf skipUnless skipTest SkipTest xfail expectedFailure importorskip",
    meddling: "setattr patch _exit modules globals hookimpl hookwrapper pytest_runtest* \
        pytest_collection* pytest_pyfunc_call pytest_sessionfinish collect_ignore* del",
    ..Language::new("py", || tree_sitter_python::LANGUAGE.into(), &[QUERY])
};

const QUERY: &str = r#"
((function_definition name: (_) @name body: (_) @body) @test (#match? @name "^test"))
(function_definition name: (_) @name body: (_) @body) @function
(class_definition name: (_) @name body: (_) @body) @group
(import_from_statement module_name: (_) @name) @import
[(import_statement) (future_import_statement)] @import
(assignment left: (identifier) @name) @value
(decorator) @annotation
(comment) @comment
(block) @list
(decorator (call (argument_list [(list) (tuple)] @list)))
(for_statement right: [(list) (tuple)] @list)
(assignment right: (list . [(tuple) (dictionary) (call)]) @list)
(expression_statement . (string) .) @noise
(line_continuation) @noise
(typed_parameter ":" @noise type: (_) @noise)
(typed_default_parameter ":" @noise type: (_) @noise)
(assignment ":" @noise type: (_) @noise right: (_))
(function_definition "->" @noise return_type: (_) @noise)
"#;

/// The examples of one docstring share their names, so they count as one.
fn examples(text: &str) -> Vec<(Range<usize>, String)> {
    let mut found: Vec<(Range<usize>, _)> = Vec::new();
    for (start, line) in lines(text).filter(|(_, line)| line.trim_start().starts_with(">>>")) {
        if found.last().is_none_or(|(last, _)| last.end <= start) {
            let rest = &text[start..];
            let length = ["\"\"\"", "'''"].iter().filter_map(|quote| rest.find(quote)).min();
            let length = length.unwrap_or(line.len());
            let paragraphs =
                rest[..length].split("\n\n").filter_map(|paragraph| paragraph.split_once(">>>"));
            let code = paragraphs.flat_map(|(_, code)| code.trim().lines().map(str::trim));
            found.push((start..start + length, code.collect::<Vec<_>>().join("\n")));
        }
    }
    found
}

fn alone(example: &str) -> String {
    format!("def _example_{}():\n    \"\"\"\n{example}\"\"\"\n", example.len())
}
