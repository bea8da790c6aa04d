//! A file cut into its tests, groups, functions, imports and other statements.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use tree_sitter::{Node, Query, QueryCursor, StreamingIterator};

use super::language::Language;
use super::macros;
use super::shape::{DISABLED, Shape};
use crate::syntax::text::{listed, one_line};

/// The nodes that only wrap their last child.
const WRAPPERS: &str = "decorated_definition expression_statement export_statement \
    lexical_declaration variable_declaration template_declaration";

/// What the tree's structure already says, and what formatters add and drop.
const PUNCTUATION: &str = "( ) { } , ; do end then";

const STRINGS: &str = "string string_literal raw_string_literal interpreted_string_literal \
    template_string char_literal character_literal rune_literal regex heredoc_body";

/// Below this depth a node is one word, so that no input can exhaust the stack.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Test,
    /// A class, a module or a `describe`. Its shape is its header, and its members follow it.
    Group,
    Import,
    Function,
    Value,
    /// A test in documentation, named for what it documents.
    Example,
    Other,
}

#[derive(Clone, Debug)]
pub struct OutlineItem {
    pub kind: Kind,
    /// For an import, the module. Empty where there is none.
    pub name: String,
    /// The index of the item around it.
    pub parent: Option<usize>,
    /// With its attributes and doc comments.
    pub span: Range<usize>,
    pub line: usize,
    /// The language marks it as test code, in whatever file it stands.
    pub is_test_code: bool,
    /// That of a test or a group leaves out the name.
    pub shape: Shape,
}

#[derive(Default)]
pub struct Outline {
    /// In the order of the text, but for the examples, which come last.
    pub items: Vec<OutlineItem>,
    /// Each with its first line.
    pub comments: Vec<(usize, Range<usize>)>,
    pub attributes: Vec<(usize, Range<usize>)>,
    /// The names that check a result in this file, such as `equal` from `node:assert`.
    assertions: HashSet<String>,
}

impl Outline {
    pub fn of(language: &Language, text: &str) -> Self {
        let Some((tree, query)) = language.parse(text).zip(language.compiled(language.query))
        else {
            return Self::default();
        };
        let mut reader = OutlineBuilder::new(language, text, &query, tree.root_node());
        reader.members(tree.root_node(), Nesting::default());
        reader.outline
    }

    /// Adds the examples in the documentation.
    pub fn with_examples(mut self, language: &Language, text: &str) -> Self {
        let found = language.examples.iter().flat_map(|examples| (examples.find)(text));
        let (count, mut line, mut counted) = (self.items.len(), 1, 0);
        for (span, code) in found {
            line += text[counted..span.start].matches('\n').count();
            counted = span.start;
            let items = &self.items[..count];
            let next = items.partition_point(|item| item.span.start <= span.start);
            let is_around = |item: &&OutlineItem| item.span.end >= span.end;
            let owner = items[..next].last().filter(is_around).or(items.get(next));
            self.items.push(OutlineItem {
                kind: Kind::Example,
                name: owner.map(|item| item.name.clone()).unwrap_or_default(),
                parent: None,
                span,
                line,
                is_test_code: true,
                shape: Shape::word(code, line),
            });
        }
        self
    }

    /// Whether one of its items checks anything, without the help of another.
    pub fn asserts(&self, item: &OutlineItem) -> bool {
        item.shape.asserts_with(|word| self.assertions.contains(word))
    }

    /// The items around this one, from the inside out.
    pub fn around(&self, item: &OutlineItem) -> impl Iterator<Item = &OutlineItem> {
        let parent = |item: &OutlineItem| self.items.get(item.parent?);
        std::iter::successors(parent(item), move |item| parent(item))
    }
}

/// Gives any node the fingerprint that it would have as a part of an item.
pub(super) struct Fingerprints<'a>(OutlineBuilder<'a>);

impl<'a> Fingerprints<'a> {
    pub(super) fn new(
        language: &'a Language,
        text: &'a str,
        query: &'a Query,
        root: Node<'a>,
    ) -> Self {
        Self(OutlineBuilder::new(language, text, query, root))
    }

    pub(super) fn of(&mut self, node: Node<'a>) -> u64 {
        self.0.shape(node, Nesting::default()).map_or(0, |shape| shape.fingerprint)
    }

    pub(super) fn line_at(&self, offset: usize) -> usize {
        self.0.line_at(offset)
    }
}

/// What the query says of a node that is an item.
#[derive(Clone, Copy)]
struct Declaration<'a> {
    kind: Kind,
    name: Option<Node<'a>>,
    body: Option<Node<'a>>,
}

#[derive(Clone, Copy, Default)]
struct Nesting {
    parent: Option<usize>,
    depth: usize,
    is_test_code: bool,
    is_verbatim: bool,
    /// Items that are met on the way down are listed apart.
    splits: bool,
    /// The nodes that the shape leaves out.
    omitted: [Option<usize>; 2],
}

struct OutlineBuilder<'a> {
    language: &'a Language,
    text: &'a str,
    /// The parser's own count of lines misses those inside masked macros.
    line_ends: Vec<usize>,
    definitions: HashMap<usize, Declaration<'a>>,
    marks: HashSet<(usize, &'a str)>,
    outline: Outline,
}

impl<'a> OutlineBuilder<'a> {
    fn new(language: &'a Language, text: &'a str, query: &'a Query, root: Node<'a>) -> Self {
        let mut builder = Self {
            language,
            text,
            line_ends: text.match_indices('\n').map(|(end, _)| end).collect(),
            definitions: HashMap::new(),
            marks: HashSet::new(),
            outline: Outline::default(),
        };
        builder.capture(query, root);
        builder
    }

    fn capture(&mut self, query: &'a Query, root: Node<'a>) {
        let mut cursor = QueryCursor::new();
        let mut matches = cursor.matches(query, root, self.text.as_bytes());
        while let Some(found) = matches.next() {
            let name_of = |index: u32| query.capture_names()[index as usize];
            let captures =
                || found.captures().iter().map(|capture| (name_of(capture.index), capture.node));
            let part = |wanted| captures().find(|(name, _)| *name == wanted).map(|(_, node)| node);
            for (capture, node) in captures() {
                let kind = match capture {
                    "test" => Kind::Test,
                    "group" => Kind::Group,
                    "import" => Kind::Import,
                    "function" => Kind::Function,
                    "value" => Kind::Value,
                    mark => {
                        if self.marks.insert((node.id(), mark)) {
                            self.note(mark, node);
                        }
                        continue;
                    }
                };
                let (name, body) = (part("name"), part("body"));
                let new = Declaration { kind, name, body };
                let known = self.definitions.entry(node.id()).or_insert(new);
                if (kind, name.is_none()) < (known.kind, known.name.is_none()) {
                    *known = new;
                }
            }
        }
    }

    fn note(&mut self, mark: &str, node: Node) {
        match mark {
            "comment" => self.outline.comments.push((self.line(node), node.byte_range())),
            "attribute" | "annotation" => {
                self.outline.attributes.push((self.line(node), node.byte_range()));
            }
            "assertion" => {
                self.outline.assertions.insert(self.source(node).to_owned());
            }
            _ => {}
        }
    }

    fn line(&self, node: Node) -> usize {
        self.line_at(node.start_byte())
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end < offset) + 1
    }

    fn is(&self, node: Node, mark: &'static str) -> bool {
        self.marks.contains(&(node.id(), mark))
    }

    fn is_silent(&self, node: Node, place: Nesting) -> bool {
        let is_comment = self.is(node, "comment") && !place.is_verbatim;
        self.is(node, "noise") || is_comment && !self.is(node, "verbatim")
    }

    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn members(&mut self, block: Node<'a>, place: Nesting) {
        let mut nodes = Vec::new();
        for child in block.named_children(&mut block.walk()) {
            if self.is(child, "attribute") || self.is(child, "doc") {
                nodes.push(child);
            } else if !self.is_silent(child, place) {
                nodes.push(child);
                self.item(&std::mem::take(&mut nodes), place);
            }
        }
    }

    /// Lists a statement, which is the last of `nodes`; the others are its attributes.
    fn item(&mut self, nodes: &[Node<'a>], outer: Nesting) {
        let (Some(first), Some(last)) = (nodes.first(), nodes.last()) else { return };
        let inner = |node: &Node<'a>| {
            listed(WRAPPERS, node.kind()).then(|| node.named_children(&mut node.walk()).last())?
        };
        let mut layers = std::iter::successors(Some(*last), inner);
        let found = layers.find_map(|node| self.definitions.get(&node.id()).copied());
        let other = Declaration { kind: Kind::Other, name: None, body: None };
        let definition = found.unwrap_or(other);
        let has = |mark| nodes.iter().any(|node| self.is(*node, mark));
        let is_marked = definition.kind == Kind::Function && has("attribute.test");
        let kind = if is_marked { Kind::Test } else { definition.kind };
        let name = definition.name.map(|name| self.name(name)).unwrap_or_default();
        let members = if kind == Kind::Group { definition.body } else { None };
        let title = if matches!(kind, Kind::Test | Kind::Group) { definition.name } else { None };
        let index = self.outline.items.len();
        let place = Nesting {
            parent: Some(index),
            depth: outer.depth + 1,
            is_test_code: outer.is_test_code || is_marked || has("attribute.inline"),
            is_verbatim: false,
            splits: matches!(kind, Kind::Other | Kind::Value),
            omitted: [title, members].map(|node| node.map(|node| node.id())),
        };
        self.outline.items.push(OutlineItem {
            kind,
            name,
            parent: outer.parent,
            span: first.start_byte()..end_of(*last),
            line: self.line(*nodes.iter().find(|node| !self.is(**node, "doc")).unwrap_or(last)),
            is_test_code: place.is_test_code,
            shape: Shape::word(String::new(), 0),
        });
        let mut parts = Vec::new();
        if kind == Kind::Test && self.is(*last, "disabled") {
            parts.push(Shape::word(DISABLED.into(), self.line(*last)));
        }
        parts.extend(nodes.iter().filter_map(|node| self.shape(*node, place)));
        self.outline.items[index].shape = Shape::sequence(parts, self.line(*first), false);
        if let Some(members) = members
            && place.depth < MAX_DEPTH
        {
            self.members(members, place);
        }
    }

    fn name(&self, node: Node) -> String {
        if self.language.has_macros && node.kind() == "parameter_declaration" {
            return macros::title(self.source(node));
        }
        let is_title = node.parent().is_some_and(|parent| parent.kind() == "arguments");
        if is_title && !node.kind().ends_with("string") {
            return one_line(&self.as_template(node, 0));
        }
        one_line(self.source(node).trim_matches(['"', '\'', '`', ':']))
    }

    /// A computed title in JavaScript, such as `'adds ' + n`, written as `adds ${n}`.
    fn as_template(&self, node: Node, depth: usize) -> String {
        let part = |field| node.child_by_field_name(field);
        let is_sum = part("operator").is_some_and(|operator| operator.kind() == "+");
        match (part("left"), part("right")) {
            (Some(left), Some(right)) if is_sum && depth < MAX_DEPTH => {
                self.as_template(left, depth + 1) + &self.as_template(right, depth + 1)
            }
            _ if node.kind().ends_with("string") => {
                self.source(node).trim_matches(['"', '\'', '`']).to_owned()
            }
            _ => format!("${{{}}}", self.source(node)),
        }
    }

    fn shape(&mut self, node: Node<'a>, outer: Nesting) -> Option<Shape> {
        let text = self.source(node);
        if self.is_silent(node, outer) || outer.omitted.contains(&Some(node.id())) {
            return None;
        }
        if listed(STRINGS, node.kind()) && node.is_named() {
            return Some(Shape::word(unquoted(text), self.line(node)));
        }
        if node.child_count() == 0 || outer.depth > MAX_DEPTH || self.is(node, "comment") {
            let word = one_line(text);
            let says_nothing = word.is_empty() || listed(PUNCTUATION, &word);
            return (!says_nothing).then(|| Shape::word(word, self.line(node)));
        }
        let is_verbatim = outer.is_verbatim || self.is(node, "verbatim");
        let place = Nesting { depth: outer.depth + 1, is_verbatim, ..outer };
        let mut parts = Vec::new();
        for child in node.children(&mut node.walk()) {
            let kind = self.definitions.get(&child.id()).map(|definition| definition.kind);
            let is_apart = matches!(kind, Some(Kind::Test | Kind::Group | Kind::Function));
            if is_apart && place.splits {
                self.item(&[child], place);
            } else if let Some(part) = self.shape(child, place) {
                // In a macro's arguments, a formatter may put braces around a closure's body.
                let is_braced = child.kind() == "token_tree" && self.source(child).starts_with('{');
                parts.extend(if is_braced && part.word.is_empty() {
                    part.parts
                } else {
                    vec![part]
                });
            }
        }
        Some(Shape::sequence(parts, self.line(node), self.is(node, "list")))
    }
}

/// The `;` after a class of C++ is no part of its node, but must go wherever the class goes.
fn end_of(node: Node) -> usize {
    if listed("class_specifier struct_specifier", node.kind())
        && let Some(next) = node.next_sibling()
        && next.kind() == ";"
    {
        return next.end_byte();
    }
    node.end_byte()
}

/// A string whatever its quotes. Its prefix, such as `r` or `f`, goes to the end.
fn unquoted(literal: &str) -> String {
    let quotes = ['"', '\'', '`'];
    let (prefix, rest) = literal.split_at(literal.find(quotes).unwrap_or(0));
    let content = rest.replace("\\'", "'").replace("\\\"", "\"");
    let is_triple =
        content.len() >= 6 && ["\"\"\"", "'''"].iter().any(|quotes| rest.starts_with(quotes));
    let width = if is_triple { 3 } else { usize::from(rest.starts_with(quotes)) };
    let inside = content.get(width..content.len().saturating_sub(width)).unwrap_or(&content);
    format!("\"{inside}\"{}", prefix.to_lowercase())
}
