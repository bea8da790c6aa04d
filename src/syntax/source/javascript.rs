//! JavaScript and TypeScript, each with JSX, for Jest and the runners that look like it.

use super::language::Language;
use super::probing::{Load, Probing};

/// The extensions of the three dialects below.
pub const JAVASCRIPT_EXTENSIONS: &str = "js jsx mjs cjs ts tsx mts cts";

pub static JAVASCRIPT: Language =
    dialect("js jsx mjs cjs", || tree_sitter_javascript::LANGUAGE.into(), &[QUERY, ASSERTIONS]);

pub static TYPESCRIPT: Language =
    typed("ts mts cts", || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into());

pub static TSX: Language = typed("tsx", || tree_sitter_typescript::LANGUAGE_TSX.into());

const fn typed(extensions: &'static str, grammar: fn() -> tree_sitter::Language) -> Language {
    let untyped = dialect(extensions, grammar, &[QUERY, ASSERTIONS, TYPES]);
    Language { probing: TYPESCRIPT_PROBING, ..untyped }
}

const fn dialect(
    extensions: &'static str,
    grammar: fn() -> tree_sitter::Language,
    query: &'static [&'static str],
) -> Language {
    Language {
        effects: Some(EFFECTS),
        test_files: "*.test *.spec *_test *-test test-* test tests",
        setup_files: "setupTests jest.setup jest-setup vitest.setup test-setup",
        traces: &["test(", "it(", "test.each", "it.each", "describe("],
        evidence: "expect assert* should t",
        hooks: "beforeEach beforeAll afterEach afterAll before after",
        skips: "skip skipIf runIf todo failing fails xit xtest xdescribe",
        meddling: "only fit fdescribe mock doMock unstable_mockModule spyOn stub stubGlobal \
            extend exit defineProperty addEqualityTesters",
        probing: JAVASCRIPT_PROBING,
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
(variable_declarator name: (_) @name value: [(function_expression) (arrow_function)]) @function
(assignment_expression left: (_) @name right: [(function_expression) (arrow_function)]) @function
(pair key: (_) @name value: [(function_expression) (arrow_function)]) @function
(variable_declarator name: (identifier) @name) @value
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

/// These share one line, so that one `@ts-ignore` covers them under any settings. The constructor
/// of a function of Node's own evaluates the runtime outside Jest's sandbox. They run before the
/// file's first line, when a `const process` or `const require` of its own cannot be read yet.
macro_rules! helpers {
    () => {
        "function __loophook_require() { try { return require; } catch (error) { return null; } } \
         function __loophook_load() { try { return globalThis.process.uptime.constructor('return eval(arguments[0])')(%runtime%)\
         (%folder%, __loophook_require()); } \
         catch (error) { return { seen: [], mutants: [], fire: Boolean }; } } \
         function __loophook(id) { var probes = __loophook.probes || (__loophook.probes = __loophook_load()); \
         if (probes.seen[id] !== true) probes.fire(id); return false; } \
         function __loophook_on(id) { return !!__loophook.probes && __loophook.probes.mutants[id] === true; } "
    };
}

/// The helpers at the bottom are hoisted. A function that is sent to a browser or a worker as text
/// finds none of them, hence the `typeof`.
const JAVASCRIPT_PROBING: Probing = Probing {
    query: &[PARTS, UNTYPED_PARTS],
    hit: r#"typeof __loophook === "function" && __loophook(%id%)"#,
    statement: "%hit%; ",
    on: r#"(typeof __loophook_on === "function" && __loophook_on(%id%))"#,
    skipped: "if (%on%) __loophook_skip(); else %code%",
    load: Load::First("/* eslint-disable */ __loophook(%id%)"),
    bottom: concat!(
        "\n// @ts-ignore\n",
        helpers!(),
        "/** @returns {never} */ function __loophook_skip() {}\n"
    ),
    runtime: include_str!("runtime/probes.cjs"),
    ..Probing::DEFAULT
};

/// `__loophook_skip` claims never to return, so that TypeScript narrows types as if the statement
/// that a mutant skips always ran.
const TYPESCRIPT_PROBING: Probing = Probing {
    query: &[PARTS, TYPED_PARTS],
    bottom: concat!("\n// @ts-ignore\n", helpers!(), "function __loophook_skip(): never {}\n"),
    ..JAVASCRIPT_PROBING
};

const PARTS: &str = r#"
[(function_declaration name: (_) @name body: (_) @body)
 (generator_function_declaration name: (_) @name body: (_) @body)
 (method_definition name: (_) @name body: (_) @body)
 (function_expression name: (_)? @name body: (_) @body)
 (generator_function name: (_)? @name body: (_) @body)
 (arrow_function body: [(statement_block) @body (expression) @expression])] @function
(variable_declarator name: (identifier) @name value: [(function_expression body: (_) @body)
 (arrow_function body: [(statement_block) @body (expression) @expression])] @function)
(assignment_expression left: (member_expression property: (_) @name) right: [(function_expression body: (_) @body)
 (arrow_function body: [(statement_block) @body (expression) @expression])] @function @called)
(pair key: (_) @name value: [(function_expression body: (_) @body)
 (arrow_function body: [(statement_block) @body (expression) @expression])] @function @called)
(if_statement condition: (_) @guard consequence: [(statement_block) @branch
 [(expression_statement) (return_statement) (throw_statement) (break_statement) (continue_statement)] @branch @single])
(else_clause [(statement_block) @body
 [(expression_statement) (return_statement) (throw_statement) (break_statement) (continue_statement)] @single]) @branch
[(for_statement body: (statement_block) @body) (for_in_statement body: (statement_block) @body)
 (while_statement body: (statement_block) @body) (catch_clause body: (_) @body)
 (switch_case value: (_) @prelude) (switch_default)] @branch
[(expression_statement . (string) .) (expression_statement (call_expression function: (super)))
 (hash_bang_line)] @prelude
(decorator) @ignored
((expression_statement . [(call_expression) (await_expression) (augmented_assignment_expression)
  (update_expression) (assignment_expression) (unary_expression operator: "delete")]) @statement
 (#not-match? @statement "^super\\s*[(]"))
[(throw_statement) (continue_statement)] @statement
(if_statement consequence: (statement_block (return_statement) @statement))
(if_statement condition: (_) @condition consequence: (_) @skipped !alternative)
((if_statement condition: (_) @_if) @conditional
 (#match? @_if "process[.](platform|versions?)|os[.]platform|typeof (window|document|self|define|module|Deno|Bun)\\b|\\bis(Windows|Win|Browser)\\b"))
[(object (method_definition) @called) (function_expression) @called (export_statement "default" (_) @called)]
((method_definition name: (_) @_name) @called
 (#match? @_name "^(constructor|render|toString|toJSON|valueOf|then|next|\\[.*|_(read|write|transform|flush)|(component|ng|on)[A-Z].*|.*Callback)$"))
((method_definition body: (_) @_body) @called (#match? @_body "super[.]"))
((function_declaration name: (_) @_name) @called (#match? @_name "^(GET|POST|PUT|PATCH|DELETE|loader|action|handler|up|down)$"))
"#;

const UNTYPED_PARTS: &str = r#"
(if_statement condition: (parenthesized_expression . (_) @condition .) consequence: (_) @then alternative: (_))
(field_definition property: (_) @name
 value: (arrow_function body: [(statement_block) @body (expression) @expression]) @function)
(method_definition (decorator)) @called
"#;

/// Where an `else` follows, only a comparison is forced, since any other condition may narrow a type.
const TYPED_PARTS: &str = r#"
(if_statement condition: (parenthesized_expression . (binary_expression operator: ["<" "<=" ">" ">="]) @condition .)
 consequence: (_) @then alternative: (_))
(public_field_definition name: (_) @name
 value: (arrow_function body: [(statement_block) @body (expression) @expression]) @function)
[(class_body (decorator) . (method_definition) @called) (method_definition (override_modifier)) @called]
(class_declaration (class_heritage (implements_clause)) body: (class_body (method_definition) @called))
((switch_default) @conditional (#match? @conditional "never|[uU]nreachable|[eE]xhaustive"))
"#;
