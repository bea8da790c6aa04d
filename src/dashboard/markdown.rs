//! Markdown as a tree of a few harmless elements, so that the page never parses HTML.
//!
//! Raw HTML stays text, and a link or an image leaves only its words.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element { tag: &'static str, children: Vec<Node> },
}

/// Deeper elements give up their content to their parent.
const MAX_DEPTH: usize = 16;

pub fn parse(markdown: &str) -> Vec<Node> {
    let mut nodes = Vec::new();
    let mut open = Vec::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Start(tag) => open.push((element(&tag), std::mem::take(&mut nodes))),
            Event::End(_) => {
                let Some((tag, siblings)) = open.pop() else { continue };
                let children = std::mem::replace(&mut nodes, siblings);
                match tag {
                    Some(tag) if open.len() < MAX_DEPTH => {
                        nodes.push(Node::Element { tag, children })
                    }
                    _ => nodes.extend(children),
                }
            }
            Event::Code(code) => {
                nodes.push(Node::Element { tag: "code", children: vec![Node::Text(code.into())] });
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                nodes.push(Node::Text(text.into()));
            }
            _ => nodes.push(Node::Text(" ".into())),
        }
    }
    nodes
}

fn element(tag: &Tag) -> Option<&'static str> {
    Some(match tag {
        Tag::Heading { level: HeadingLevel::H1, .. } => "h2",
        Tag::Heading { .. } => "h3",
        Tag::Paragraph => "p",
        Tag::CodeBlock(_) => "pre",
        Tag::List(_) => "ul",
        Tag::Item => "li",
        Tag::Strong => "strong",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::{Node, parse};
    use crate::syntax::text;
    use crate::testing::seeded;

    fn words(nodes: &[Node]) -> String {
        let of = |node: &Node| match node {
            Node::Text(text) => text.clone(),
            Node::Element { children, .. } => words(children),
        };
        nodes.iter().map(of).collect()
    }

    #[test]
    fn html_links_and_images_leave_only_text() {
        let tree = parse("**a** <img src=x>[b](javascript:c)![d](http://e)");
        let strong = json!({ "tag": "strong", "children": ["a"] });
        let expected = json!([{ "tag": "p", "children": [strong, " ", "<img src=x>", "b", "d"] }]);
        assert_eq!(json!(tree), expected);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_fenced_text_comes_out_as_it_went_in(code in "[a`<>*#é任 \n]{0,40}z") {
            prop_assert_eq!(words(&parse(&text::fenced(&code))), code + "\n");
        }
    }
}
