//! C++, with GoogleTest, Catch2, doctest, Boost.Test and a project's own macros of their shape.
//!
//! A `.h` file is read as C++ too, since this grammar accepts nearly all of C.

use super::c;
use super::language::Language;
use super::probing::Probing;

pub static CPP: Language = Language {
    has_macros: true,
    test_files: "test_* *_test *_tests test tests *_unittest *_unittests *-test *-tests *.test \
        *.tests *Test *Tests tst_*",
    hooks: "SetUp* TearDown* AddGlobalTestEnvironment CATCH_REGISTER_LISTENER REGISTER_LISTENER",
    skips: "#disabled GTEST_SKIP SKIP* QSKIP TEST_IGNORE* skip",
    meddling: "NDEBUG #undef exit _Exit quick_exit GTEST_FLAG* DOCTEST_CONFIG_DISABLE \
        CATCH_CONFIG_DISABLE",
    probing: PROBING,
    ..Language::new(
        "cc cpp cxx c++ h hh hpp hxx inl ipp tpp",
        || tree_sitter_cpp::LANGUAGE.into(),
        &[TESTS, CODE],
    )
};

/// A macro with a block parses as a function with no type, whose one parameter is all of the
/// macro's arguments: see [`super::macros`]. It is a test if its name says so, or if it uses the
/// assertions that only tests have. Without such macros, a test is `main` or is named for one.
const TESTS: &str = r#"
((function_definition !type declarator: (function_declarator declarator: (identifier) @_macro
  parameters: (parameter_list (parameter_declaration) @name)) body: (_) @body) @test @attribute.inline
 (#match? @_macro "^[A-Z0-9_]*(TEST|SCENARIO|FIXTURE)[A-Z0-9_]*$")
 (#not-match? @_macro "(SUITE|GROUP)$|LATEST|ATTEST|CONTEST"))
((function_definition !type declarator: (function_declarator declarator: (identifier) @_macro
  parameters: (parameter_list (parameter_declaration) @name)) body: (_) @body) @test @attribute.inline
 (#match? @_macro "^[A-Z0-9_]+$") (#not-match? @_macro "(SUITE|GROUP)$|^MATCHER")
 (#match? @body "(EXPECT|ASSERT)_(EQ|NE|TRUE|FALSE|THAT|STREQ|NEAR|THROW)|REQUIRE[(]"))
((function_definition !type declarator: (function_declarator declarator: (identifier) @_macro
  parameters: (parameter_list (parameter_declaration) @name)) body: (_) @body) @group @attribute.inline
 (#match? @_macro "TEST_(SUITE|GROUP)$"))
((function_definition type: (_) declarator: (function_declarator declarator: (_) @name)
  body: (_) @body) @test (#match? @name "^main$|(^|::)(test|Test|TEST)[A-Za-z0-9_]*$"))
((function_definition body: (_) @_body) @attribute.inline
 (#match? @_body "EXPECT_(EQ|NE|TRUE|FALSE|THAT|STREQ|NEAR|THROW)[(]|RUN_ALL_TESTS"))
([(class_specifier (base_class_clause) @_bases) (struct_specifier (base_class_clause) @_bases)]
 @attribute.inline (#match? @_bases "testing::|TestCase"))
((function_definition !type declarator: (function_declarator parameters: (_) @_title)) @disabled
 (#match? @_title "DISABLED_|\\[[.]|\\[!(hide|mayfail|shouldfail)|(skip|may_fail|should_fail|disabled)[(] *(true)? *[)]"))
((function_definition body: (compound_statement . (expression_statement) @_first)) @disabled
 (#match? @_first "^(GTEST_|Q)?SKIP *[(]"))
((call_expression function: (identifier) @assertion) (#match? @assertion "^[A-Z][A-Z0-9_]+$")
 (#not-match? @assertion "^(SUCCEED|GTEST_SKIP|SKIP|SCOPED_TRACE|INFO|CAPTURE|MESSAGE|WARN|GENERATE|SECTION|SUBCASE|ON_CALL|U?INT[0-9]+_C)$"))
"#;

const CODE: &str = r#"
(function_definition body: (compound_statement) @body) @function
(function_definition declarator: [(function_declarator declarator: (_) @name)
 (pointer_declarator declarator: (function_declarator declarator: (_) @name))
 (reference_declarator (function_declarator declarator: (_) @name))]
 body: (compound_statement) @body) @function
(function_definition (try_statement body: (_) @body)) @function
(namespace_definition body: (_) @body) @group
(namespace_definition name: (_) @name body: (_) @body) @group
(linkage_specification body: (declaration_list) @body) @group
[(class_specifier name: (_) @name body: (_) @body)
 (struct_specifier name: (_) @name body: (_) @body)] @group
(preproc_include path: (_) @name) @import
[(using_declaration) (namespace_alias_definition)] @import
[(preproc_def name: (_) @name) (preproc_function_def name: (_) @name)
 (preproc_ifdef name: (_) @name) (preproc_if condition: (_) @name)] @value
(comment) @comment
(compound_statement) @list
(initializer_list . (initializer_list)) @list
((preproc_if condition: (number_literal) @_zero !alternative) @noise (#eq? @_zero "0"))
"#;

const PROBING: Probing = Probing { query: &[c::SHARED_PARTS, PARTS], ..c::PROBING };

/// A lambda is `constexpr` without saying so, and would no longer be with a probe.
const PARTS: &str = r#"
(function_definition declarator: (reference_declarator (function_declarator declarator: (_) @name))
 body: (compound_statement) @body) @function
(if_statement condition: (_) @guard consequence: (throw_statement) @branch @single)
[(for_range_loop body: (compound_statement) @body) (catch_clause body: (_) @body)] @branch
(lambda_expression) @ignored
(if_statement "constexpr") @conditional
(if_statement condition: (condition_clause value: (expression) @condition) consequence: (_) @then)
((function_definition) @called (#match? @called "^[^{]*(\\b(override|final|virtual|operator)\\b|~)"))
(function_definition !type) @called
"#;
