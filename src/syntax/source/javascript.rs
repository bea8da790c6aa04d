//! JavaScript and TypeScript, each with JSX, for Jest and the runners that look like it.

use super::language::Language;

pub static JAVASCRIPT: Language =
    dialect("js jsx mjs cjs", || tree_sitter_javascript::LANGUAGE.into(), &[QUERY, ASSERTIONS]);

pub static TYPESCRIPT: Language = dialect(
    "ts mts cts",
    || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    &[QUERY, ASSERTIONS, TYPES],
);

pub static TSX: Language =
    dialect("tsx", || tree_sitter_typescript::LANGUAGE_TSX.into(), &[QUERY, ASSERTIONS, TYPES]);

const fn dialect(
    extensions: &'static str,
    grammar: fn() -> tree_sitter::Language,
    query: &'static [&'static str],
) -> Language {
    Language {
        effects: Some(EFFECTS),
        failure: "if (Date.now()) throw new Error('hollow')",
        failing: ["((() => { throw new Error('hollow') })(), ", ")"],
        test_files: "*.test *.spec *_test *-test test-* test tests",
        setup_files: "setupTests jest.setup jest-setup vitest.setup test-setup",
        traces: &["test(", "it(", "test.each", "it.each", "describe("],
        evidence: "expect assert* should t",
        hooks: "beforeEach beforeAll afterEach afterAll before after",
        skips: "skip skipIf runIf todo failing fails xit xtest xdescribe",
        meddling: "only fit fdescribe mock doMock unstable_mockModule spyOn stub stubGlobal \
            extend exit defineProperty addEqualityTesters",
        ..Language::new(extensions, grammar, query)
    }
}

const QUERY: &str = r#"
((call_expression function: (_) @_call arguments: (arguments . (_) @name (_))) @test
 (#match? @_call "^([xf]?it|x?test|specify|Deno\\.test)(\\s*\\.\\s*(only|skip|each|for|concurrent|serial|failing|fails|skipIf|runIf)\\b(?s:.*))?$"))
((call_expression function: (_) @_call
  arguments: (arguments . (_) @name (_ body: (statement_block) @body))) @group
 (#match? @_call "^([xf]?describe|suite|context|test\\.describe)\\b"))
(class_declaration name: (_) @name body: (_) @body) @group
(import_statement source: (_) @name) @import
[(export_statement source: (_) @name) (export_statement (export_clause))] @import
((variable_declarator value: (call_expression function: (identifier) @_call
  arguments: (arguments . (string) @name))) @import (#eq? @_call "require"))
[(function_declaration name: (_) @name body: (_) @body)
 (generator_function_declaration name: (_) @name body: (_) @body)
 (method_definition name: (_) @name body: (_) @body)] @function
(variable_declarator name: (_) @name value: [(function_expression body: (_) @body)
 (arrow_function body: [(statement_block) @body (expression) @expression])]) @function
(assignment_expression left: (_) @name right: [(function_expression body: (_) @body)
 (arrow_function body: [(statement_block) @body (expression) @expression])]) @function
(pair key: (_) @name value: [(function_expression body: (_) @body)
 (arrow_function body: [(statement_block) @body (expression) @expression])]) @function
(variable_declarator name: (identifier) @name) @value
(statement_block . (expression_statement (call_expression function: (super))) @prelude)
(comment) @comment
(statement_block) @list
((call_expression function: (member_expression property: (_) @_each)
  arguments: (arguments . (array) @list)) (#eq? @_each "each"))
(member_expression object: (array) @list)
(variable_declarator value: (array . [(array) (object)]) @list)
(lexical_declaration ["let" "const"] @noise)
(variable_declaration "var" @noise)
(empty_statement) @noise
"#;

const EFFECTS: &str = r#"
(variable_declarator name: (_) @own value: (_) @source)
(variable_declarator name: (_) @own !value)
[(formal_parameters) @own (arrow_function parameter: (_) @own) (for_in_statement left: (_) @own)]
[(assignment_expression left: (_) @target) (augmented_assignment_expression left: (_) @target)]
(unary_expression operator: "delete" argument: (_) @target)
((expression_statement [(call_expression function: (_) @call)
                        (await_expression (call_expression function: (_) @call))])
 (#not-match? @call "^([xf]?(it|test|describe)|suite|context|specify|(before|after)(Each|All)?|console|setTimeout)\\b"))
(program (lexical_declaration (variable_declarator value: (call_expression function: (_) @call))))
"#;

/// The names that are taken from an assertion library, or are given to one of its functions.
const ASSERTIONS: &str = r#"
((import_statement (import_clause [(identifier) @assertion (namespace_import (identifier) @assertion)
  (named_imports (import_specifier (identifier) @assertion .))]) source: (_) @_from)
 (#match? @_from "assert|^.(chai|should|expect|unexpected|must|earl|@std/expect|@hapi/code).$"))
((import_specifier name: (_) @_name alias: (_) @assertion) (#match? @_name "^(assert|expect)"))
((variable_declarator name: [(identifier) @assertion (object_pattern
  [(shorthand_property_identifier_pattern) @assertion (pair_pattern value: (identifier) @assertion)])]
  value: (_) @_from)
 (#match? @_from "^((await +import|require)[(].([a-z:@/-]*assert[a-z/-]*|chai|should|expect).[)]|assert|chai)([.][A-Za-z]+)*$"))
"#;

const TYPES: &str = r#"
(abstract_class_declaration name: (_) @name body: (_) @body) @group
[(type_annotation) (interface_declaration) (type_alias_declaration)] @noise
"#;
