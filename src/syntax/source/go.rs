//! Go. The comments of an example are its expected output.

use super::language::Language;
use super::probing::Probing;

pub static GO: Language = Language {
    effects: Some(EFFECTS),
    test_files: "*_test",
    hooks: "TestMain init",
    skips: "Skip Skipf SkipNow",
    meddling: "Goexit recover //go:build*",
    probing: PROBING,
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
 (parameter_declaration name: (_) @own) (variadic_parameter_declaration name: (_) @own)]
(var_declaration (var_spec name: (_) @own))
[(assignment_statement left: (_) @target) (inc_statement (_) @target) (dec_statement (_) @target)]
((expression_statement (call_expression function: (_) @call))
 (#not-match? @call "^(fmt\\.|time\\.Sleep$|close$|func\\b)"))
(source_file (var_declaration (var_spec value: (expression_list (call_expression function: (_) @call)))))
"#;

const PROBING: Probing = Probing {
    query: &[PARTS],
    hit: "loophook%file%.hit(%slot%, %id%)",
    on: "loophook%file%.on(%id%)",
    skipped: "if !%on% { %code% }",
    imports: r#"; import (loophook_os "os"; loophook_runtime "runtime"; loophook_strconv "strconv"; loophook_strings "strings"; loophook_sync "sync"; loophook_atomic "sync/atomic")"#,
    bottom: include_str!("runtime/probes.go.in"),
    ..Probing::DEFAULT
};

/// `return` and `panic` are never skipped, since a function must end with one of them.
const PARTS: &str = r#"
[(function_declaration name: (_) @name body: (_) @body) (method_declaration name: (_) @name body: (_) @body)
 (func_literal body: (_) @body)] @function
(if_statement condition: (_) @guard consequence: (_) @branch)
(if_statement alternative: (block) @branch)
[(for_statement body: (_) @body) (expression_case (statement_list) @body) (type_case (statement_list) @body)
 (default_case (statement_list) @body) (communication_case (statement_list) @body)] @branch
(package_clause) @imports
(comment) @attribute
((comment) @ignored.next (#match? @ignored.next "^//go:(nosplit|norace)"))
((source_file (comment) @_tag) @conditional (#match? @_tag "^//(go:build| [+]build) "))
((if_statement condition: (_) @_if) @conditional (#match? @_if "runtime[.]GO(OS|ARCH)"))
((expression_switch_statement value: (_) @_value) @conditional (#match? @_value "runtime[.]GO(OS|ARCH)"))
((statement_list [(expression_statement) (assignment_statement) (inc_statement) (dec_statement)
  (defer_statement) (continue_statement)] @statement)
 (#not-match? @statement "^(panic[(]|_ *=|defer .*([.]Close|cancel)[(][)]$)"))
(if_statement condition: (_) @condition consequence: (_) @then)
((function_declaration name: (_) @_name) @called (#any-of? @_name "main" "init"))
((method_declaration name: (_) @_name) @called
 (#match? @_name "^(String|GoString|Error|Format|Unwrap|Is|As|Len|Less|Swap|Push|Pop|Read|Write|Close|Scan|Value|ServeHTTP|RoundTrip|(Unm|M)arshal\\w*)$"))
"#;
