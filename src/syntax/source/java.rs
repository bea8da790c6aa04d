//! Java, with JUnit and TestNG.

use super::language::Language;
use super::probing::{Load, Probing};

pub static JAVA: Language = Language {
    test_files: "*Test *Tests *IT",
    traces: &["@Test", "@ParameterizedTest"],
    evidence: "Test ParameterizedTest",
    hooks: "Before* After* Rule ClassRule RegisterExtension setUp tearDown",
    skips: "Ignore Disabled* Enabled* assume* abort",
    meddling: "exit halt mockStatic mockConstruction",
    probing: PROBING,
    ..Language::new("java", || tree_sitter_java::LANGUAGE.into(), &[QUERY])
};

const QUERY: &str = r#"
((method_declaration (modifiers [(marker_annotation name: (_) @_mark) (annotation name: (_) @_mark)])
  name: (_) @name body: (_) @body) @test (#match? @_mark "Test(Factory)?$"))
((method_declaration name: (_) @name body: (_) @body) @test (#match? @name "^test"))
[(method_declaration name: (_) @name body: (_) @body)
 (constructor_declaration name: (_) @name body: (_) @body)] @function
[(class_declaration name: (_) @name body: (_) @body)
 (interface_declaration name: (_) @name body: (_) @body)
 (enum_declaration name: (_) @name body: (_) @body)
 (record_declaration name: (_) @name body: (_) @body)] @group
[(import_declaration) (package_declaration)] @import
(field_declaration declarator: (variable_declarator name: (_) @name)) @value
(annotation) @annotation
[(line_comment) (block_comment)] @comment
(block) @list
(element_value_array_initializer) @list
"#;

const PROBING: Probing = Probing {
    query: &[PARTS],
    hit: "Loophook%file%.hit(%slot%, %id%)",
    on: "Loophook%file%.on(%id%)",
    load: Load::AnyFunction,
    bottom: include_str!("runtime/probes.java.in"),
    ..Probing::DEFAULT
};

/// The compiler must see that each variable and final field is assigned. So no mutant touches an
/// assignment that may be the first, or a condition that assigns, binds a pattern or is a constant.
const PARTS: &str = r#"
[(method_declaration name: (_) @name body: (_) @body) (constructor_declaration name: (_) @name body: (_) @body)
 (compact_constructor_declaration name: (_) @name body: (_) @body) (lambda_expression body: (block) @body)] @function
(if_statement condition: (_) @guard consequence: [(block) @branch
 [(expression_statement) (return_statement) (throw_statement) (break_statement) (continue_statement)] @branch @single])
(if_statement alternative: [(block) @branch
 [(expression_statement) (return_statement) (throw_statement) (break_statement) (continue_statement)] @branch @single])
[(for_statement body: (block) @body) (enhanced_for_statement body: (block) @body)
 (while_statement body: (block) @body) (catch_clause body: (_) @body) (switch_rule (block) @body)
 (switch_block_statement_group)] @branch
[(explicit_constructor_invocation) (switch_label)] @prelude
((constructor_declaration (modifiers) @_modifiers parameters: (_) @_none) @conditional
 (#match? @_modifiers "private") (#eq? @_none "()"))
([(block (expression_statement [(method_invocation) (update_expression)]) @statement)
  (constructor_body (expression_statement [(method_invocation) (update_expression)]) @statement)]
 (#not-match? @statement "[^=!<>]=[^=]"))
(block (expression_statement (assignment_expression operator: ["+=" "-=" "*=" "/=" "|=" "&="])) @statement)
(method_declaration body: (block (expression_statement (assignment_expression left: [(field_access) (array_access)])) @statement))
((if_statement condition: (parenthesized_expression . (_) @condition .) consequence: (_) @then)
 (#not-match? @condition "instanceof|[^=!<>]=[^=]|^(true|false)$"))
[(method_declaration (modifiers [(marker_annotation) (annotation)])) (constructor_declaration)
 (compact_constructor_declaration)] @called
((method_declaration name: (_) @_name) @called (#match? @_name "^(main$|(get|set|is)[A-Z])"))
"#;
