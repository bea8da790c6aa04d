//! C, which has no runner of its own: a test is `main`, or is named for one.

use super::language::Language;

pub static C: Language = Language {
    failure: "*(volatile char *)0 = 0",
    test_files: "test_* *_test *_tests test tests",
    skips: "SKIP* TEST_IGNORE* skip",
    meddling: "NDEBUG #undef",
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
