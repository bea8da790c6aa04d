//! C, which has no runner of its own: a test is `main`, or is named for one.

use super::language::Language;
use super::probing::Probing;

pub static C: Language = Language {
    test_files: "test_* *_test *_tests test tests",
    skips: "SKIP* TEST_IGNORE* skip",
    meddling: "NDEBUG #undef",
    probing: PROBING,
    ..Language::new("c", || tree_sitter_c::LANGUAGE.into(), &[QUERY])
};

const QUERY: &str = r#"
((function_definition declarator: (function_declarator declarator: (_) @name) body: (_) @body) @test
 (#match? @name "^(main$|test|Test|TEST)|_test$"))
(function_definition body: (_) @body) @function
(function_definition declarator: [(function_declarator declarator: (_) @name)
 (pointer_declarator declarator: (function_declarator declarator: (_) @name))] body: (_) @body) @function
(preproc_include path: (_) @name) @import
(declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))]) @import
[(preproc_def name: (_) @name) (preproc_function_def name: (_) @name)] @value
(comment) @comment
(compound_statement) @list
(initializer_list . (initializer_list)) @list
((preproc_if condition: (number_literal) @_zero !alternative) @noise (#eq? @_zero "0"))
"#;

/// The runtime stands above the file, and ends with `#line 1`.
pub(super) const PROBING: Probing = Probing {
    query: &[SHARED_PARTS, PARTS],
    hit: r#"loophook_hit_%file%(%slot%, "%id%\t\n")"#,
    on: r#"loophook_on_%file%(" %id% ")"#,
    may_be_unbuilt: true,
    top: include_str!("runtime/probes.h.in"),
    ..Probing::DEFAULT
};

/// What holds for C++ too. A name in capitals is a macro, which may expand to anything.
pub(super) const SHARED_PARTS: &str = r#"
((function_definition declarator: [(function_declarator declarator: (_) @name)
  (pointer_declarator declarator: [(function_declarator declarator: (_) @name)
   (pointer_declarator declarator: (function_declarator declarator: (_) @name))])]
  body: (compound_statement) @body) @function (#not-match? @name "^[A-Z0-9_]+$"))
(if_statement condition: (_) @guard consequence: [(compound_statement) @branch
 [(expression_statement) (return_statement) (break_statement) (continue_statement) (goto_statement)] @branch @single])
(else_clause [(compound_statement) @body
 [(expression_statement) (return_statement) (break_statement) (continue_statement) (goto_statement)] @single]) @branch
[(for_statement body: (compound_statement) @body) (while_statement body: (compound_statement) @body)
 (case_statement)] @branch
(case_statement value: (_) @prelude)
((function_definition) @ignored
 (#match? @ignored "^[^{]*((?i:constexpr|consteval)|__device__|__global__|__attribute__ *[(][(] *_*(const|pure|naked))"))
[(preproc_include) (preproc_ifdef)] @standalone
[(preproc_if) (preproc_else) (preproc_elif)] @conditional
((preproc_ifdef) @conditional (#not-match? @conditional "^#\\s*ifndef\\s+\\w+\\s*#\\s*define\\b"))
((compound_statement (expression_statement [(call_expression) (update_expression) (assignment_expression)]) @statement)
 (#not-match? @statement "^([A-Z0-9_]+|(std::)?(free|assert|exit|abort|longjmp|va_\\w+)|__builtin_\\w+) *[(]"))
((function_definition declarator: (function_declarator declarator: (_) @_name)) @called (#eq? @_name "main"))
"#;

const PARTS: &str = r#"
(if_statement condition: (parenthesized_expression . (_) @condition .) consequence: (_) @then)
"#;
