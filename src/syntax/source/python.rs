//! Python, with pytest, unittest and doctest.

use std::ops::Range;

use super::language::{Examples, Language, lines};
use super::probing::{Load, Probing};

pub static PYTHON: Language = Language {
    effects: Some(EFFECTS),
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
    probing: PROBING,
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

const PROBING: Probing = Probing {
    query: &[PARTS],
    hit: "_loophook[%id%]",
    statement: "%hit%; ",
    expression: "(%hit% or (%code%))",
    on: "%id% in _loophook.mutants",
    skipped: "if not (%hit_and_on%): %code%",
    forced_true: "(%on% or (%code%))",
    forced_false: "(not %on% and (%code%))",
    load: Load::First(
        r#"exec(%runtime%, {"__name__": "loophook", "module": globals(), "folder": %folder%}) or _loophook[%id%]"#,
    ),
    bottom: "\n# flake8: noqa\n# mypy: ignore-errors\n",
    runtime: include_str!("runtime/probes.py"),
    ..Probing::DEFAULT
};

/// A body of only `pass`, `...` or a docstring has no place for a probe, and so is never unrun.
/// Functions that a compiler such as Numba reads must stay as they are.
const PARTS: &str = r#"
(function_definition name: (_) @name body: (_) @body @prelude) @function
[(if_statement condition: (_) @guard consequence: (_) @branch)
 (elif_clause condition: (_) @guard consequence: (_) @branch)
 (for_statement right: (_) @guard body: (_) @branch)
 (while_statement condition: (_) @guard body: (_) @branch)]
[(else_clause body: (_) @body) (except_clause (block) @body) (case_clause consequence: (_) @body)] @branch
[(expression_statement . [(string) (concatenated_string) (ellipsis)] .) (pass_statement)
 (future_import_statement) (type)] @prelude
[(if_statement) (for_statement) (while_statement) (try_statement) (with_statement) (match_statement)
 (function_definition) (class_definition) (decorated_definition) (case_clause)] @compound
(block) @block
[(if_statement condition: (_) @head) (while_statement condition: (_) @head)
 (for_statement right: (_) @head) (decorator . (_) @head)
 (default_parameter value: (call) @head) (typed_default_parameter value: (call) @head)]
(match_statement . subject: [(identifier) (attribute) (call) (subscript) (tuple)] @head)
(with_item value: [(identifier) @head (attribute) @head (call) @head (as_pattern . (_) @head)])
(class_definition superclasses: (argument_list
  [(identifier) @head (attribute) @head (call) @head (subscript) @head (keyword_argument value: (_) @head)]))
[(expression_statement . [(call) (await) (augmented_assignment) (assignment left: [(attribute) (subscript)] right: (_))] .)
 (raise_statement) (delete_statement) (break_statement) (continue_statement)] @statement
(if_statement consequence: (block (return_statement) @statement))
([(if_statement condition: (_) @condition consequence: (_) @then)
  (elif_clause condition: (_) @condition consequence: (_) @then)] (#not-match? @condition ":="))
((decorated_definition (decorator) @_mark) @ignored
 (#match? @_mark "^@(\\w+\\.)*(n?jit|script|script_method|(gu)?vectorize|cfunc|kernel|overload)\\b"))
((decorated_definition (decorator) @_mark) @conditional (#match? @_mark "abstract"))
((class_definition superclasses: (_) @_bases) @conditional (#match? @_bases "\\bProtocol\\b"))
((class_definition name: (_) @_class superclasses: (_)? @_bases body: (block
  (function_definition body: (block (raise_statement) @_raise .)) @conditional))
 (#match? @_raise "NotImplemented") (#match? @_class "Base|Abstract|Mixin|Interface"))
((if_statement condition: (_) @_if) @conditional
 (#match? @_if "TYPE_CHECKING|sys\\.(platform|version)|os\\.name|platform\\.|\\b(IS_)?(WIN|WINDOWS|PYPY|PY[0-9]+)\\b"))
((except_clause . (_) @_error) @conditional (#match? @_error "ImportError|ModuleNotFoundError"))
((decorated_definition (decorator) @_mark definition: (_) @called)
 (#not-match? @_mark "^@(staticmethod|classmethod)"))
((function_definition name: (_) @_name) @called (#match? @_name "^(__\\w+__|main|upgrade|downgrade|pytest_\\w+)$"))
(class_definition superclasses: (_) body: (block (function_definition name: (_) @_name body: (_) @_body) @called)
 (#match? @_body "super[(]"))
(class_definition superclasses: (_) body: (block (function_definition name: (_) @_name) @called)
 (#match? @_name "^(get|post|put|patch|delete|run|default|emit|format|filter|ready)$|^(visit|do|on|handle|clean|validate|get|has|to|perform|process)_"))
"#;
