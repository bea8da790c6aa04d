//! Where code changes something that it did not make, and so may change what other tests see.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::{Node, QueryCursor, StreamingIterator};

use super::language::Language;
use super::shape::checks_a_result;
use crate::syntax::text::{identifiers, listed};

/// A name that is given one of these is only another name for something that exists already.
const REFERENCES: &str = "identifier attribute subscript member_expression subscript_expression \
    selector_expression constant scope_resolution scoped_identifier";

/// The same goes for a name that is given what one of these calls returns.
const LOOKUPS: &str = "require import __import__ importlib getattr vars globals sys";

/// What every test owns.
const OWN_NAMES: &str = "self this super cls _";

/// The effects of one file.
pub struct Effects<'a> {
    /// Each name that the code makes, with its offset.
    declared: Vec<(usize, &'a str)>,
    /// The name at the start of each assignment's target.
    assigned: Vec<(usize, &'a str)>,
    /// The name at the start of each call that is made only for what it does.
    called: Vec<(usize, &'a str)>,
}

impl<'a> Effects<'a> {
    /// `None` if the language's effects are not known.
    pub fn of(language: &'static Language, text: &'a str) -> Option<Self> {
        let query = language.compiled(std::slice::from_ref(language.effects.as_ref()?))?;
        let tree = language.parse(text)?;

        let mut effects = Self { declared: Vec::new(), assigned: Vec::new(), called: Vec::new() };
        let mut cursor = QueryCursor::new();
        let mut matches = cursor.matches(&query, tree.root_node(), text.as_bytes());
        let mut expected_failures = HashSet::new();
        let mut calls = Vec::new();
        while let Some(found) = matches.next() {
            let capture = |wanted: &str| {
                let index = query.capture_index_for_name(wanted)?;
                found.nodes_for_capture_index(index).next()
            };
            let is_alias = capture("source").is_some_and(|source| {
                listed(REFERENCES, source.kind()) || listed(LOOKUPS, first_name(source, text).1)
            });
            if !is_alias {
                effects
                    .declared
                    .extend(capture("own").into_iter().flat_map(|own| names(own, text)));
            }
            effects.assigned.extend(capture("target").map(|target| first_name(target, text)));
            calls.extend(capture("call"));
            expected_failures.extend(capture("failing").map(|block| block.id()));
        }
        for call in calls {
            let is_assertion = names(call, text).iter().any(|(_, name)| checks_a_result(name));
            let mut around = std::iter::successors(call.parent(), Node::parent).take(4);
            if !is_assertion && !around.any(|node| expected_failures.contains(&node.id())) {
                effects.called.push(first_name(call, text));
            }
        }
        for list in [&mut effects.declared, &mut effects.assigned, &mut effects.called] {
            list.sort_unstable();
        }
        Some(effects)
    }

    /// Whether the code in `span` assigns to something that no code in `scope` has made.
    pub fn assigns_outside(&self, span: &Range<usize>, scope: &Range<usize>) -> bool {
        self.is_foreign(within(&self.assigned, span), scope)
    }

    /// Whether it assigns to a field or an element of anything, its own `self` included.
    pub fn assigns(&self, span: &Range<usize>) -> bool {
        !within(&self.assigned, span).is_empty()
    }

    /// Whether it calls such a thing and drops the result.
    pub fn calls_outside(&self, span: &Range<usize>, scope: &Range<usize>) -> bool {
        self.is_foreign(within(&self.called, span), scope)
    }

    fn is_foreign(&self, used: &[(usize, &str)], scope: &Range<usize>) -> bool {
        let own = within(&self.declared, scope);
        used.iter().any(|(_, name)| {
            !listed(OWN_NAMES, name) && own.iter().all(|(_, declared)| declared != name)
        })
    }
}

fn within<'l, 'a>(list: &'l [(usize, &'a str)], span: &Range<usize>) -> &'l [(usize, &'a str)] {
    let start = list.partition_point(|(offset, _)| *offset < span.start);
    let end = list.partition_point(|(offset, _)| *offset < span.end);
    &list[start..end]
}

/// `calc` in `calc.rates["eur"]`.
fn first_name<'a>(node: Node, text: &'a str) -> (usize, &'a str) {
    let mut words = words(node, text).filter(|word| !listed("await unsafe", word));
    (node.start_byte(), words.next().unwrap_or_default())
}

fn names<'a>(node: Node, text: &'a str) -> Vec<(usize, &'a str)> {
    words(node, text).map(|word| (node.start_byte(), word)).collect()
}

fn words<'a>(node: Node, text: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    identifiers(text.get(node.byte_range()).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::Effects;
    use crate::syntax::source::language;

    #[test]
    fn what_reaches_beyond_a_test_is_told_from_what_stays_in_it() {
        let mut wrong = Vec::new();
        for (extension, code, reaches) in [
            ("py", "def test_a():\n  assert add(1, 2) == 3", false),
            ("py", "def test_a(monkeypatch):\n  monkeypatch.setattr(calc, 'add', max)", false),
            ("py", "def test_a():\n  cart = Cart()\n  cart.add(1)\n  cart.size = 2", false),
            ("py", "def test_a():\n  with pytest.raises(E):\n    parse('')", false),
            ("py", "def test_a():\n  with open(p) as f:\n    f.write('')", false),
            ("py", "@pytest.mark.parametrize('n', [1])\ndef test_a(n):\n  assert_ok(n)", false),
            ("py", "def test_a(self):\n  self.size = 1\n  self.assertEqual(1, f())", false),
            ("py", "if __name__ == '__main__':\n  unittest.main()", false),
            ("py", "calc.add = max", true),
            ("py", "_ = calc.use_old_rules()", true),
            ("py", "def test_a():\n  calc.RATES['eur'] += 1", true),
            ("py", "def test_a():\n  other = calc\n  other.add = max", true),
            ("py", "def test_a():\n  m = __import__('calc')\n  m.add = max", true),
            ("py", "def test_a():\n  assert setattr(calc, 'add', max) is None", true),
            ("py", "def test_a():\n  calc.use_old_rules()", true),
            ("py", "def test_a():\n  p = patch('calc.add')\n  p.start()", true),
            ("py", "def use():\n  global MODE\n  MODE = 1", true),
            ("py", "@calc.register\ndef add(a, b): pass", true),
            ("js", "it('a', () => { const c = new Cart(); c.add(1); expect(c).toBe(1) })", false),
            ("js", "describe('a', () => { let c; beforeEach(() => { c = new Cart() }) })", false),
            ("js", "it('a', () => { calc.add = Math.max })", true),
            ("js", "const calc = require('../calc'); calc.add = Math.max", true),
            ("ts", "before(() => { Object.assign(calc, { add }) })", true),
            (
                "rb",
                "it 'a' do\n  cart = Cart.new\n  cart.size = 1\n  expect(cart).to be\nend",
                false,
            ),
            (
                "rb",
                "RSpec.describe Calc do\n  it('a') { allow(Calc).to receive(:add) }\nend",
                false,
            ),
            ("rb", "module Calc\n  def self.add(a, b) = a + b\nend", true),
            ("rb", "it 'a' do\n  Calc.mode = :old\nend", true),
            ("rb", "it 'a' do\n  Calc.use_old_rules\nend", true),
            ("go", "package a\nfunc TestA(t *T) { n := 1; n = Add(n); t.Log(n) }", false),
            ("go", "package a\nfunc init() { offset = 0 }", true),
            ("go", "package a\nfunc TestA(t *T) { os.Setenv(\"A\", \"1\") }", true),
            ("rs", "fn a() { let mut c = Cart::new(); c.add(1); assert_eq!(c.len(), 1); }", false),
            ("rs", "fn a() { MODE.store(1, SeqCst); }", true),
            ("rs", "fn a() { unsafe { OFFSET = 0 } }", true),
        ] {
            let effects = Effects::of(language(&format!("a.{extension}")).unwrap(), code).unwrap();
            let all = 0..code.len();
            if (effects.assigns_outside(&all, &all) || effects.calls_outside(&all, &all)) != reaches
            {
                wrong.push(code);
            }
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}
