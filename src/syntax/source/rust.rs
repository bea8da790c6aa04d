//! Rust, whose tests also stand beside the code and in its documentation.

use std::ops::Range;

use super::language::{DocTest, Examples, Language, lines};
use super::probing::{Load, Probing};

pub static RUST: Language = Language {
    effects: Some(EFFECTS),
    examples: Some(Examples { find: examples, alone, in_place_of, run_unasked: true }),
    test_files: "tests test *_test *_tests",
    traces: &["#[cfg(", "#![cfg(", "#[test", "#[tokio::test", "#[rstest", "macro_rules! assert"],
    hooks: "ctor",
    skips: "ignore should_panic",
    meddling: "exit cfg",
    probing: PROBING,
    ..Language::new("rs", || tree_sitter_rust::LANGUAGE.into(), &[QUERY])
};

/// A macro that takes the name of an assertion is test code, wherever it stands.
const QUERY: &str = r#"
(function_item name: (_) @name body: (_) @body) @function
(mod_item name: (_) @name body: (_) @body) @group
(trait_item name: (_) @name body: (_) @body) @group
(impl_item type: (_) @name body: (_) @body) @group
(mod_item name: (_) @name !body) @import
[(use_declaration) (extern_crate_declaration)] @import
[(const_item name: (_) @name) (static_item name: (_) @name) (struct_item name: (_) @name)
 (enum_item name: (_) @name) (macro_definition name: (_) @name)] @value
((use_as_clause path: (_) @_path alias: (_) @assertion) (#match? @_path "assert"))
(attribute_item) @attribute
((attribute_item) @attribute.test
 (#match? @attribute.test "^#\\[(\\w+::)*((\\w+_)?test|rstest|test_case|quickcheck)[\\](]"))
((attribute_item) @attribute.inline (#match? @attribute.inline "^#\\[cfg\\((all\\(([^()]*, *)?)?test[,)]"))
((macro_definition name: (_) @_name) @attribute.inline (#match? @_name "^assert(_eq|_ne)?$"))
(inner_attribute_item) @annotation
[(line_comment) (block_comment)] @comment
[(line_comment outer: (_)) (block_comment outer: (_))] @doc
(block) @list
(for_expression value: (array_expression) @list)
(let_declaration value: (array_expression . (tuple_expression)) @list)
(empty_statement) @noise
"#;

const EFFECTS: &str = r#"
[(let_declaration pattern: (_) @own) (for_expression pattern: (_) @own) (parameter pattern: (_) @own)
 (match_arm pattern: (_) @own) (let_condition pattern: (_) @own) (closure_parameters) @own]
[(assignment_expression left: (_) @target) (compound_assignment_expr left: (_) @target)]
((expression_statement (call_expression function: (_) @call)) (#not-match? @call "^drop$"))
"#;

/// The fenced code in doc comments that `cargo test` runs.
fn examples(text: &str) -> Vec<DocTest> {
    let mut found = Vec::new();
    for comment in doc_comments(text) {
        let mut docs = comment.into_iter();
        while let Some((mut span, opening)) = docs.find(|(_, doc)| fence(doc).is_some()) {
            let flags = || opening.split(['`', '~', ',', ' ']).filter(|flag| !flag.is_empty());
            let mut code: String = flags().filter(|flag| *flag == "should_panic").collect();
            // A fence that is never closed ends with its comment, and rustdoc runs it all the same.
            for (line, doc) in docs.by_ref() {
                span.end = line.end;
                if closes(opening, doc) {
                    break;
                }
                let doc = doc.strip_prefix("# ").unwrap_or(doc);
                if !doc.starts_with("//") && doc != "#" {
                    code.extend(doc.split_whitespace());
                }
            }
            let is_run =
                |flag| matches!(flag, "rust" | "should_panic") || flag.starts_with("edition");
            if flags().all(is_run) && !code.is_empty() {
                found.push((span, code));
            }
        }
    }
    found
}

/// The lines of each doc comment, with their places and without their marks. Blank lines, plain
/// comments and attributes do not end one.
fn doc_comments(text: &str) -> Vec<Vec<(Range<usize>, &str)>> {
    let (mut comments, mut open_mark) = (Vec::<Vec<_>>::new(), None);
    for (start, line) in lines(text) {
        let content = line.trim();
        if let Some((mark, doc)) = doc_line(content) {
            if open_mark.replace(mark) != Some(mark) {
                comments.push(Vec::new());
            }
            if let Some(comment) = comments.last_mut() {
                comment.push((start..start + line.len(), doc));
            }
        } else {
            let is_attribute = content.starts_with('#') && content.ends_with(']');
            if !(content.is_empty() || content.starts_with("//") || is_attribute) {
                open_mark = None;
            }
        }
    }
    comments
}

/// The mark and the text of a line of a doc comment.
fn doc_line(line: &str) -> Option<(&str, &str)> {
    let (mark, doc) = line.trim_start().split_at_checked(3)?;
    let is_doc = mark == "//!" || (mark == "///" && !doc.starts_with('/'));
    is_doc.then(|| (mark, doc.trim()))
}

/// The backticks or tildes with which this line opens or closes a block.
fn fence(doc: &str) -> Option<&str> {
    let sign = ['`', '~'].into_iter().find(|sign| doc.starts_with(*sign))?;
    let (fence, rest) = doc.split_at(doc.len() - doc.trim_start_matches(sign).len());
    (fence.len() >= 3 && !rest.contains('`')).then_some(fence)
}

fn closes(opening: &str, doc: &str) -> bool {
    fence(doc) == Some(doc) && fence(opening).is_some_and(|fence| doc.starts_with(fence))
}

/// The line that would close this example, if it ends with its comment.
fn missing_fence(example: &str) -> Option<String> {
    let (first, rest) = example.split_once('\n')?;
    let (mark, opening) = doc_line(first)?;
    let is_closed = rest.lines().filter_map(doc_line).any(|(_, doc)| closes(opening, doc));
    if is_closed { None } else { Some(format!("{mark} {}\n", fence(opening)?)) }
}

/// `//!` may only come first, so the example takes the mark of the one that it replaces. If that
/// one was closed, prose may follow, which an open fence would take for code.
fn in_place_of(example: &str, replaced: &str) -> String {
    let mut example = example.to_owned();
    if missing_fence(replaced).is_none() {
        example.extend(missing_fence(&example));
    }
    let is_inner = replaced.trim_start().starts_with("//!");
    if is_inner { example.replace("///", "//!") } else { example.replace("//!", "///") }
}

fn alone(example: &str) -> String {
    format!("{}\nconst _: () = ();\n", example.trim_end().replace("//!", "///"))
}

const PROBING: Probing = Probing {
    query: &[PARTS],
    hit: "%up%loophook_%file%::hit(%slot%, %id%)",
    expression: "{ %hit%; %code% }",
    on: "%up%loophook_%file%::on(%id%)",
    skipped: "if !%on% { %code% }",
    load: Load::AnyFunction,
    bottom: include_str!("runtime/probes.rs.in"),
    up: "super::",
    ..Probing::DEFAULT
};

/// A call at the end of a block may never return, and an assignment to a plain name may be its
/// first, so neither is skipped. A build script or a procedural macro has run before a mutant is on.
const PARTS: &str = r#"
(function_item name: (_) @name body: (_) @body) @function
(closure_expression body: (block) @body) @function
[(if_expression condition: (_) @guard consequence: (_) @branch)
 (while_expression condition: (_) @guard body: (_) @branch)
 (for_expression value: (_) @guard body: (_) @branch)
 (let_declaration value: (_) @guard alternative: (_) @branch)]
(else_clause (block) @body) @branch
(match_arm value: (block) @body) @branch
((match_arm value: (_) @expression) @branch (#not-match? @expression "^([{]|[(][)]$)"))
(inner_attribute_item) @prelude
(mod_item body: (_) @module)
[(const_item) (static_item) (const_block) (enum_item) (array_type) (type_arguments)
 (array_expression length: (_)) (function_item (function_modifiers "const"))] @ignored
((impl_item trait: (_) @_trait) @ignored (#match? @_trait "GlobalAlloc"))
(attribute_item) @attribute
((attribute_item) @ignored.next (#match? @ignored.next "naked|panic_handler|no_implicit_prelude"))
((attribute_item) @conditional.next (#match? @conditional.next "^#\\[cfg[(]"))
([(source_file (inner_attribute_item) @_mark) (declaration_list (inner_attribute_item) @_mark)
  (match_arm (attribute_item) @_mark) (field_initializer (attribute_item) @_mark)] @conditional
 (#match? @_mark "^#!?\\[cfg[(]"))
((if_expression condition: (_) @_if) @conditional (#match? @_if "cfg!|_feature_detected!"))
([(match_arm value: (macro_invocation macro: (_) @_macro))
  (block . [(macro_invocation macro: (_) @_macro) (expression_statement (macro_invocation macro: (_) @_macro))] .)]
 @conditional (#eq? @_macro "unreachable"))
((source_file) @unmutated (#match? @unmutated "proc_macro|\"cargo:"))
(expression_statement [(call_expression function: (field_expression)) (try_expression) (await_expression)
 (compound_assignment_expr) (assignment_expression left: [(field_expression) (index_expression) (unary_expression)])] ";") @statement
((block (expression_statement (call_expression function: [(identifier) (scoped_identifier)] @_call) ";") @statement . (_))
 (#not-match? @_call "drop|forget|exit|abort"))
((if_expression condition: (_) @condition consequence: (_) @then) (#not-match? @condition "\\blet\\b"))
(impl_item trait: (_) body: (declaration_list (function_item) @called))
(trait_item body: (declaration_list (function_item) @called))
((attribute_item) @called.next (#not-match? @called.next "^#\\[(inline|must_use|allow|expect|cfg|doc|cold|track_caller)"))
((function_item name: (_) @_name) @called (#eq? @_name "main"))
"#;
