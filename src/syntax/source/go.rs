//! Go. The comments of an example are its expected output.

use super::language::Language;

pub static GO: Language = Language {
    effects: Some(EFFECTS),
    failure: "if true { panic(\"hollow\") }",
    test_files: "*_test",
    hooks: "TestMain init",
    skips: "Skip Skipf SkipNow",
    meddling: "Goexit recover //go:build*",
    ..Language::new("go", || tree_sitter_go::LANGUAGE.into(), &[QUERY])
};

const QUERY: &str = r#"
((function_declaration name: (_) @name body: (_) @body) @test
 (#match? @name "^(Test|Example|Fuzz|Benchmark)($|[^a-z])") (#not-eq? @name "TestMain"))
((method_declaration name: (_) @name body: (_) @body) @test (#match? @name "^Test[^a-z]"))
((function_declaration name: (_) @_name) @verbatim (#match? @_name "^Example"))
[(function_declaration name: (_) @name body: (_) @body)
 (method_declaration name: (_) @name body: (_) @body)] @function
[(import_declaration) (package_clause)] @import
[(var_declaration . (var_spec . (identifier) @name))
 (const_declaration . (const_spec . (identifier) @name))
 (type_declaration . (type_spec name: (_) @name))] @value
(comment) @comment
((comment) @verbatim (#match? @verbatim "^//go:"))
[(block) (statement_list)] @list
(composite_literal type: [(slice_type) (map_type) (implicit_length_array_type)]
 body: (literal_value [(literal_element (literal_value))
                       (keyed_element (literal_element (literal_value)))]) @list)
"#;

const EFFECTS: &str = r#"
[(short_var_declaration left: (_) @own) (range_clause left: (_) @own)
 (parameter_declaration name: (_) @own)]
(var_declaration (var_spec name: (_) @own))
[(assignment_statement left: (_) @target) (inc_statement (_) @target) (dec_statement (_) @target)]
((expression_statement (call_expression function: (_) @call))
 (#not-match? @call "^(fmt\\.|time\\.Sleep$|close$|func\\b)"))
(source_file (var_declaration (var_spec value: (expression_list (call_expression function: (_) @call)))))
"#;
