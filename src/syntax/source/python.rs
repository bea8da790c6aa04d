//! Python, with pytest, unittest and doctest.

use std::ops::Range;

use super::language::{Examples, Language, lines};

pub static PYTHON: Language = Language {
    effects: Some(EFFECTS),
    failure: "raise RuntimeError('hollow')",
    examples: Some(Examples {
        find: examples,
        alone,
        in_place_of: |example, _| example.into(),
        run_unasked: false,
    }),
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
((import_from_statement module_name: (_) @_from
  name: [(dotted_name) @assertion (aliased_import alias: (_) @assertion)])
 (#match? @_from "assert|^(nose[.]tools|hamcrest|expects|sure|pytest_check|testfixtures)$"))
((aliased_import name: (_) @_name alias: (_) @assertion)
 (#match? @_name "assert|^(raises|nose[.]tools|pytest_check)$"))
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

const EFFECTS: &str = r#"
(assignment left: [(identifier) (pattern_list) (tuple_pattern)] @own right: (_) @source)
(function_definition parameters: (_) @own)
(function_definition body: (block (function_definition name: (_) @own)))
[(for_statement left: (_) @own) (as_pattern alias: (_) @own)]
[(assignment left: [(attribute) (subscript)] @target)
 (augmented_assignment left: [(attribute) (subscript)] @target)
 (delete_statement [(attribute) (subscript)] @target)]
(global_statement) @target
((call function: (identifier) @target) (#any-of? @target "setattr" "delattr" "exec" "globals"))
((call function: (attribute attribute: (_) @target) arguments: (argument_list) @_none)
 (#any-of? @target "start" "__enter__") (#eq? @_none "()"))
((expression_statement [(call function: (_) @call) (await (call function: (_) @call))])
 (#not-match? @call "^(print$|pytest\\.|unittest\\.|(time|asyncio)\\.sleep$)"))
((module (expression_statement (assignment right: (call function: (_) @call))))
 (#not-match? @call "^(pytest\\.|(dict|list|set|tuple|range|Path)\\b)"))
((decorator (_) @call)
 (#not-match? @call "^(pytest|unittest|mock|patch|skip\\w*|given|override_settings|dataclass\\w*|\\w+method|property)\\b"))
((with_statement (with_clause) @_clause) @failing (#match? @_clause "[rR]aises|[wW]arns"))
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
