//! Java, with JUnit and TestNG.

use super::language::Language;

pub static JAVA: Language = Language {
    failure: "if (true) throw new Error(\"hollow\")",
    test_files: "*Test *Tests *IT",
    traces: &["@Test", "@ParameterizedTest"],
    evidence: "Test ParameterizedTest",
    hooks: "Before* After* Rule ClassRule RegisterExtension setUp tearDown",
    skips: "Ignore Disabled* Enabled* assume* abort",
    meddling: "exit halt mockStatic mockConstruction",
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
(explicit_constructor_invocation) @prelude
(annotation) @annotation
[(line_comment) (block_comment)] @comment
(block) @list
(element_value_array_initializer) @list
"#;
