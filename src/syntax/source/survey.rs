//! A file cut into the parts that can get a probe or a mutant.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use tree_sitter::{Node, Query, QueryCursor, StreamingIterator};

use super::language::Language;
use super::outline::Fingerprints;
use crate::syntax::text::{gist, identifiers, matches};

/// The words, in lower case, in the name of a call that only logs or prints a message.
const LOGGING: &str = "log logs logger *_log *_logger log_* logging slog klog glog zap tracing \
    console print println printf eprint* fprint* pprint puts perror cout cerr warn warning \
    warnings debug trace logf debugf infof warnf";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PartKind {
    Function,
    /// Also a function that has no name, such as a callback.
    Branch,
    Statement,
    Condition,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub kind: PartKind,
    /// The function that it is or lies in.
    pub name: String,
    /// The index of the function or branch around it.
    pub parent: Option<usize>,
    pub span: Range<usize>,
    /// For a function, where its signature ends.
    pub body_start: usize,
    pub line: usize,
    pub last_line: usize,
    /// The same for the same code, however it is formatted.
    pub fingerprint: u64,
    /// Even where its parent runs, it may be left out on this platform.
    pub is_conditional: bool,
    /// It is a function that a framework or the language calls.
    pub is_called_unnamed: bool,
    /// For a condition, the code that it leads to.
    pub then: Option<Range<usize>>,
    /// `None` where nothing can be inserted, as in an empty function.
    pub(super) site: Option<Site>,
    /// How many modules lie around it.
    pub(super) depth: usize,
}

impl Part {
    pub fn has_site(&self) -> bool {
        self.site.is_some()
    }

    /// A condition whose form the type checker relies on is forced false by skipping its branch.
    pub fn can_be_forced_true(&self) -> bool {
        matches!(self.site, Some(Site::Expression(_)))
    }
}

/// Where a probe or a mutant goes.
#[derive(Clone, Debug)]
pub(super) enum Site {
    /// In front of these statements.
    Before(Range<usize>),
    /// Around a statement that stands alone.
    Statement(Range<usize>),
    Expression(Range<usize>),
}

#[derive(Default)]
pub struct Survey {
    /// In the order of the text, so each comes after its parent.
    pub parts: Vec<Part>,
    /// It parses, or is a whole file all the same. A fragment that another includes is neither.
    pub(super) is_understood: bool,
    /// The file says that some platforms do not build it.
    pub is_conditional: bool,
    /// The first code that runs as the file loads.
    pub(super) entry: Option<Site>,
    pub(super) imports_at: Option<usize>,
}

impl Survey {
    pub fn of(language: &Language, text: &str) -> Self {
        let (Some(tree), Some(query), Some(outline_query)) = (
            language.parse(text),
            language.compiled(language.probing.query),
            language.compiled(language.query),
        ) else {
            return Self::default();
        };
        let root = tree.root_node();
        let mut surveyor = Surveyor {
            text,
            fingerprints: Fingerprints::new(language, text, &outline_query, root),
            marks: HashSet::new(),
            matches: HashMap::new(),
            survey: Self { is_understood: !root.has_error(), ..Self::default() },
        };
        surveyor.capture(&query, root);
        surveyor.walk(root);
        surveyor.survey.is_conditional = surveyor.is(root, "conditional");
        surveyor.survey.entry = surveyor.first_site(root);
        surveyor.survey
    }
}

/// The captures of one match, by their names.
type Captures<'a> = HashMap<&'a str, Node<'a>>;

/// What holds for a node because of the nodes around it.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    parent: Option<usize>,
    depth: usize,
    is_conditional: bool,
    is_unmutated: bool,
    /// The grammar has misread something in the node around it.
    is_beside_error: bool,
}

struct Surveyor<'a> {
    text: &'a str,
    fingerprints: Fingerprints<'a>,
    marks: HashSet<(usize, &'a str)>,
    /// For each function, branch and condition, the match that says most about it.
    matches: HashMap<(usize, &'a str), Captures<'a>>,
    survey: Survey,
}

impl<'a> Surveyor<'a> {
    fn capture(&mut self, query: &'a Query, root: Node<'a>) {
        let mut cursor = QueryCursor::new();
        let mut all = cursor.matches(query, root, self.text.as_bytes());
        let mut attributes = Vec::new();
        while let Some(found) = all.next() {
            let mut captures = Captures::new();
            for capture in found.captures() {
                let name = query.capture_names()[capture.index as usize];
                captures.insert(name, capture.node);
                self.marks.insert((capture.node.id(), name));
                if let Some(mark) = name.strip_suffix(".next") {
                    attributes.push((capture.node, mark));
                }
            }
            for name in ["function", "branch", "condition"] {
                if let Some(node) = captures.get(name) {
                    let known = self.matches.entry((node.id(), name)).or_default();
                    if captures.len() > known.len() {
                        known.clone_from(&captures);
                    }
                }
            }
            self.survey.is_understood |= captures.contains_key("standalone");
            if let Some(node) = captures.get("imports") {
                self.survey.imports_at = Some(node.end_byte());
            }
        }
        for (attribute, mark) in attributes {
            let mut later = std::iter::successors(Some(attribute), Node::next_named_sibling);
            if let Some(next) = later.find(|node| !self.is(*node, "attribute") && !node.is_extra())
            {
                self.marks.insert((next.id(), mark));
            }
        }
    }

    fn is(&self, node: Node, mark: &'static str) -> bool {
        self.marks.contains(&(node.id(), mark))
    }

    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// This does not recurse, so that no input can exhaust the stack.
    fn walk(&mut self, root: Node<'a>) {
        let mut waiting = vec![(root, Surroundings::default())];
        while let Some((node, mut around)) = waiting.pop() {
            if node.is_error() || self.is(node, "ignored") {
                continue;
            }
            around.is_conditional |= node != root && self.is(node, "conditional");
            around.is_unmutated |= self.is(node, "unmutated");
            around.depth += usize::from(self.is(node, "module"));
            if let Some(part) = self.function(node, around).or_else(|| self.branch(node, around)) {
                around.parent = Some(self.survey.parts.len());
                around.is_conditional = false;
                self.survey.parts.push(part);
            }
            let mutable = self.statement(node, around).or_else(|| self.condition(node, around));
            self.survey.parts.extend(mutable);
            around.is_beside_error = node.has_error();
            waiting.extend(children(node).into_iter().rev().map(|child| (child, around)));
        }
    }

    fn part(&mut self, kind: PartKind, node: Node<'a>, around: Surroundings) -> Part {
        let parent = around.parent.map(|index| &self.survey.parts[index]);
        // The last node of a body may take the line end along.
        let end = node.start_byte() + self.source(node).trim_end().len();
        Part {
            kind,
            name: parent.map(|parent| parent.name.clone()).unwrap_or_default(),
            parent: around.parent,
            span: node.byte_range(),
            body_start: node.start_byte(),
            line: self.fingerprints.line_at(node.start_byte()),
            last_line: self.fingerprints.line_at(end),
            fingerprint: self.fingerprints.of(node),
            is_conditional: around.is_conditional,
            is_called_unnamed: self.is(node, "called"),
            then: None,
            site: None,
            depth: around.depth,
        }
    }

    fn function(&mut self, node: Node<'a>, around: Surroundings) -> Option<Part> {
        let captures = self.matches.get(&(node.id(), "function"))?.clone();
        let (body, site) = self.body(node, &captures);
        // A macro in the body may confuse the grammar, but the opening brace is still the right place.
        let is_misread = |child: &Node| child.has_error() && *child != body;
        if node.has_error()
            && (children(node).iter().any(is_misread) || !self.source(body).starts_with('{'))
        {
            return None;
        }
        let mut part = self.part(PartKind::Branch, node, around);
        (part.body_start, part.site) = (body.start_byte(), site);
        if let Some(name) = captures.get("name") {
            part.kind = PartKind::Function;
            part.name = gist(self.source(*name).trim_matches(['"', '\'']), 200);
            part.line = self.fingerprints.line_at(name.start_byte());
            part.fingerprint = joined(part.fingerprint, &part.name);
        } else if around.parent.is_none() {
            part.name = self.words_before(node);
        }
        Some(part)
    }

    /// What a person knows a function without a name by, such as `app.get("/posts"`.
    fn words_before(&self, node: Node) -> String {
        let before = self.text[..node.start_byte()].trim_end();
        let line = before.rsplit('\n').next().unwrap_or_default();
        gist(line.trim_end_matches([',', '(', '=', ':', ' ']), 60)
    }

    fn branch(&mut self, node: Node<'a>, around: Surroundings) -> Option<Part> {
        if around.parent.is_none() || around.is_beside_error {
            return None;
        }
        let captures = self.matches.get(&(node.id(), "branch"))?.clone();
        let mut part = self.part(PartKind::Branch, node, around);
        let (body, site) = self.body(node, &captures);
        let mut first = body;
        if !captures.contains_key("single") && !captures.contains_key("expression") {
            first = self.statements(body).into_iter().next().unwrap_or(body);
        }
        part.line = self.fingerprints.line_at(first.start_byte());
        part.site = site;
        if let Some(guard) = captures.get("guard") {
            part.fingerprint = joined(part.fingerprint, self.fingerprints.of(*guard));
        }
        Some(part)
    }

    /// The body of a function or a branch, and where its probe goes.
    fn body(&self, node: Node<'a>, captures: &Captures<'a>) -> (Node<'a>, Option<Site>) {
        if let Some(&value) = captures.get("expression") {
            return (value, Some(Site::Expression(span(value))));
        }
        if let Some(&single) = captures.get("single") {
            return (single, Some(Site::Statement(span(single))));
        }
        let body = captures.get("body").copied().unwrap_or(node);
        let mut site = self.first_site(body);
        // The first statement may be a directive or have a comment that must stay with it.
        if let Some(brace) = body.child(0)
            && brace.kind() == "{"
            && site.is_some()
            && !children(body).iter().any(|child| self.is(*child, "prelude"))
        {
            site = Some(Site::Before(brace.end_byte()..body.end_byte()));
        }
        (body, site)
    }

    fn statements(&self, block: Node<'a>) -> Vec<Node<'a>> {
        let mut statements = children(block);
        statements.retain(|node| !node.is_extra() && !self.is(*node, "prelude"));
        statements
    }

    /// The first place in a block that is sure to be reached, and can take a probe.
    fn first_site(&self, block: Node<'a>) -> Option<Site> {
        let mut waiting: Vec<_> = self.statements(block).into_iter().rev().collect();
        let mut statements: HashSet<_> = waiting.iter().copied().collect();
        while let Some(node) = waiting.pop() {
            if self.is(node, "head") {
                return Some(Site::Expression(span(node)));
            }
            if statements.contains(&node) && !self.is(node, "compound") {
                return Some(Site::Before(node.start_byte()..block.end_byte()));
            }
            let inner = self.statements(node);
            if self.is(node, "block") {
                statements.extend(&inner);
            }
            waiting.extend(inner.into_iter().rev());
        }
        None
    }

    fn statement(&mut self, node: Node<'a>, around: Surroundings) -> Option<Part> {
        if !self.is(node, "statement") || !may_mutate(around) || is_logging(self.source(node)) {
            return None;
        }
        let before = self.text[..node.start_byte()].rsplit('\n').next().unwrap_or_default();
        let after = self.text[span(node).end..].lines().next().unwrap_or_default().trim();
        let ends_line =
            after.is_empty() || ["#", "//", "/*"].iter().any(|mark| after.starts_with(mark));
        if !before.trim().is_empty() || !ends_line {
            return None;
        }
        let site = Some(Site::Statement(span(node)));
        Some(Part { site, ..self.part(PartKind::Statement, node, around) })
    }

    fn condition(&mut self, node: Node<'a>, around: Surroundings) -> Option<Part> {
        let captures = self.matches.get(&(node.id(), "condition"))?;
        let skipped = captures.get("skipped").copied();
        let then = captures.get("then").copied().or(skipped);
        if !may_mutate(around) || then.is_some_and(|then| self.only_logs(then)) {
            return None;
        }
        let site = match skipped {
            Some(branch) => Site::Statement(span(branch)),
            None => Site::Expression(span(node)),
        };
        let part = self.part(PartKind::Condition, node, around);
        Some(Part { site: Some(site), then: then.map(|then| then.byte_range()), ..part })
    }

    fn only_logs(&self, branch: Node<'a>) -> bool {
        let statements = self.statements(branch);
        is_logging(self.source(branch)) && !self.source(branch).contains('\n')
            || statements.iter().all(|statement| is_logging(self.source(*statement)))
                && !statements.is_empty()
    }
}

/// A mutant in code that is not built would survive every test.
fn may_mutate(around: Surroundings) -> bool {
    around.parent.is_some()
        && !around.is_unmutated
        && !around.is_conditional
        && !around.is_beside_error
}

fn is_logging(statement: &str) -> bool {
    let callee = statement.split(['(', '=', '"', '\'']).next().unwrap_or_default();
    !statement[callee.len()..].starts_with('=')
        && identifiers(callee).any(|word| matches(LOGGING, &word.to_lowercase()))
}

/// A statement without a semicolon takes in the comment after it, which would hide what we add.
fn span(node: Node) -> Range<usize> {
    let mut last = node;
    while let Some(child) = last.children(&mut last.walk()).filter(|child| !child.is_extra()).last()
    {
        // The end of a raw string, for one, is no node.
        if child.end_byte() < last.end_byte() && child.next_sibling().is_none() {
            break;
        }
        last = child;
    }
    node.start_byte()..last.end_byte()
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn joined(fingerprint: u64, other: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (fingerprint, other).hash(&mut hasher);
    hasher.finish()
}
