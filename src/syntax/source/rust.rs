//! Rust, whose tests also stand beside the code and in its documentation.

use std::ops::Range;

use super::language::{Examples, Language, lines};

pub static RUST: Language = Language {
    effects: Some(EFFECTS),
    failure: "if true { panic!(\"hollow\") }",
    examples: Some(Examples { find: examples, alone, run_unasked: true }),
    test_files: "tests test *_test *_tests",
    traces: &["#[cfg(", "#![cfg(", "#[test", "#[tokio::test", "#[rstest", "macro_rules! assert"],
    hooks: "ctor",
    skips: "ignore should_panic",
    meddling: "exit cfg",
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
(attribute_item) @attribute
((attribute_item) @attribute.test
 (#match? @attribute.test "^#\\[(\\w+::)*((\\w+_)?test|rstest|test_case|quickcheck)[\\](]"))
((attribute_item) @attribute.inline (#match? @attribute.inline "^#\\[cfg\\((all\\(([^()]*, *)?)?test[,)]"))
((macro_definition name: (_) @_name) @attribute.inline (#match? @_name "^assert(_eq|_ne)?$"))
(inner_attribute_item) @annotation @prelude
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
fn examples(text: &str) -> Vec<(Range<usize>, String)> {
    let mut docs = lines(text).filter_map(|(start, line)| {
        let doc = ["///", "//!"].iter().find_map(|mark| line.trim_start().strip_prefix(mark))?;
        Some((start..start + line.len(), doc.trim()))
    });
    let mut found = Vec::new();
    while let Some((mut span, fence)) = docs.find(|(_, doc)| doc.starts_with("```")) {
        let flags = || fence.split(['`', ',', ' ']).filter(|flag| !flag.is_empty());
        let mut code: String = flags().filter(|flag| *flag == "should_panic").collect();
        for (line, doc) in docs.by_ref() {
            span.end = line.end;
            if doc.starts_with("```") {
                break;
            }
            let doc = doc.strip_prefix("# ").unwrap_or(doc);
            if !doc.starts_with("//") && doc != "#" {
                code.extend(doc.split_whitespace());
            }
        }
        if flags()
            .all(|flag| matches!(flag, "rust" | "should_panic") || flag.starts_with("edition"))
        {
            found.push((span, code));
        }
    }
    found
}

fn alone(example: &str) -> String {
    format!("{}const _: () = ();\n", example.replace("//!", "///"))
}
