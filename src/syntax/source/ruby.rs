//! Ruby, with RSpec and Minitest.

use super::language::Language;
use super::probing::{Load, Probing, quoted};

pub static RUBY: Language = Language {
    effects: Some(EFFECTS),
    test_files: "*_spec *_test test_*",
    setup_files: "spec_helper rails_helper test_helper",
    traces: &["it ", "it(", "def test_"],
    evidence: "RSpec describe Minitest TestCase",
    hooks: "before after around setup teardown before_setup",
    skips: "skip pending xit xdescribe xcontext",
    meddling: "focus fit fdescribe fcontext filter_run* allow* stub* define_method \
        define_singleton_method class_eval prepend exit at_exit",
    probing: PROBING,
    ..Language::new("rb", || tree_sitter_ruby::LANGUAGE.into(), &[QUERY])
};

const QUERY: &str = r#"
((method name: (_) @name) @test (#match? @name "^test_"))
((call !receiver method: (_) @_call arguments: (argument_list . (_) @name)? block: (_)) @test
 (#match? @_call "^([xf]?it|its|specify|example|test|scenario)$"))
((call method: (_) @_call arguments: (argument_list . (_) @name) block: (_ body: (_) @body)) @group
 (#match? @_call "^([xf]?describe|[xf]?context|feature|shared_\\w+)$"))
[(class name: (_) @name body: (_) @body) (module name: (_) @name body: (_) @body)
 (singleton_class value: (_) @name body: (_) @body)] @group
((call method: (_) @_call arguments: (argument_list . (string) @name)) @import
 (#match? @_call "^require(_relative)?$"))
[(method name: (_) @name body: (_)) (singleton_method name: (_) @name body: (_))] @function
((call method: (_) @_call arguments: (argument_list . (simple_symbol) @name)) @value
 (#match? @_call "^(let|subject)!?$"))
((call method: (_) @name !arguments block: (_)) @value (#eq? @name "subject"))
(assignment left: [(identifier) (constant)] @name) @value
(comment) @comment
[(body_statement) (block_body) (then)] @list
(call receiver: (array) @list)
"#;

const EFFECTS: &str = r#"
(assignment left: [(identifier) (instance_variable) (left_assignment_list)] @own right: (_) @source)
[(block_parameters) (method_parameters)] @own
((call method: (_) @_call arguments: (argument_list . (simple_symbol) @own)) (#match? @_call "^let!?$"))
[(assignment left: [(call) (element_reference) (constant) (scope_resolution) (global_variable)] @target)
 (operator_assignment left: [(call) (element_reference) (global_variable)] @target)]
[(class) (module) (singleton_class) (singleton_method)] @target
(program (method) @target)
((call receiver: [(constant) (scope_resolution)]) @call (#not-match? @call "^(RSpec\\.(describe|shared_)|[\\w:]+\\.new\\b)"))
((call method: (_) @target) (#match? @target "^(define_\\w*method|\\w+_(eval|exec)|prepend|send|const_set|instance_variable_set)$"))
[(assignment) (argument_list)] @failing
((call method: (_) @_call) @failing (#match? @_call "^(expect|let!?|subject)$"))
"#;

const PROBING: Probing = Probing {
    query: &[PARTS],
    hit: "$loophook[%id%]",
    statement: "%hit%; ",
    expression: "(%hit%; %code%)",
    on: "$loophook_mutants.include?(%id%)",
    skipped: "unless %on% then %code% end",
    forced_true: "(%on% || (%code%))",
    forced_false: "(!%on% && (%code%))",
    load: Load::First("($loophook ||= TOPLEVEL_BINDING.eval(%runtime%).call(%folder%))[%id%]"),
    runtime: include_str!("runtime/probes.rb"),
    quote: |text| quoted(text).replace('#', r"\#"),
    ..Probing::DEFAULT
};

const PARTS: &str = r#"
[(method name: (_) @name body: (body_statement) @body)
 (singleton_method name: (_) @name body: (body_statement) @body)
 (method name: (_) @name "=" body: (_) @expression)
 (singleton_method name: (_) @name "=" body: (_) @expression)
 (do_block body: (_) @body) (block body: (_) @body)] @function
[(if condition: (_) @guard consequence: (_) @branch) (unless condition: (_) @guard consequence: (_) @branch)
 (elsif condition: (_) @guard consequence: (_) @branch)
 (if_modifier body: (_) @branch @expression condition: (_) @guard)
 (unless_modifier body: (_) @branch @expression condition: (_) @guard)]
[(else) (when body: (_) @body) (in_clause body: (_) @body) (rescue body: (_) @body) (while body: (_) @body)] @branch
(body_statement (else) @prelude)
[(rescue) (ensure) (uninterpreted) (empty_statement)] @prelude
((call method: (_) @_call block: (_)) @ignored (#eq? @_call "sig"))
([(if condition: (_) @_if) (unless condition: (_) @_if) (if_modifier condition: (_) @_if)
  (unless_modifier condition: (_) @_if)] @conditional (#match? @_if "RUBY_|win_platform|defined[?]|_VERSION|::VERSION"))
((class name: (_) @_class body: (body_statement (method body: (body_statement . (call) @_raise .)) @conditional))
 (#match? @_raise "NotImplemented") (#match? @_class "Base|Abstract"))
(body_statement [(call) (operator_assignment) (assignment left: [(instance_variable) (call) (element_reference)])] @statement)
(then [(call) (operator_assignment) (return) (assignment left: [(instance_variable) (call) (element_reference)])] @statement)
[(if condition: (_) @condition consequence: (_) @then) (elsif condition: (_) @condition consequence: (_) @then)
 (if_modifier body: (_) @then condition: (_) @condition)]
[(unless condition: (_) @condition) (unless_modifier condition: (_) @condition)]
((method name: (_) @_name) @called
 (#match? @_name "^(initialize\\w*|to_\\w+|inspect|hash|eql[?]|each|call|method_missing|respond_to_missing[?]|perform|change|up|down|index|show|new|edit|create|update|destroy|\\W+)$"))
((singleton_method name: (_) @_name) @called (#any-of? @_name "included" "extended" "inherited" "prepended"))
((method body: (_) @_body) @called (#match? @_body "\\bsuper\\b"))
"#;
