use proptest::prelude::*;

use super::{Kind, LANGUAGES, Outline, Survey, language};

fn outline(path: &str, text: &str) -> Outline {
    Outline::of(language(path).unwrap(), text)
}

/// Each test's name, with a `!` if it asserts.
fn tests(path: &str, text: &str) -> Vec<String> {
    let outline = outline(path, text);
    let tests = outline.items.iter().filter(|item| item.kind == Kind::Test);
    tests
        .map(|test| format!("{}{}", test.name, if outline.asserts(test) { "!" } else { "" }))
        .collect()
}

fn is_same(path: &str, texts: [&str; 2]) -> bool {
    let [old, new] = texts.map(|text| outline(path, text).items.into_iter().map(|item| item.shape));
    old.eq(new)
}

#[test]
fn a_title_that_is_computed_is_named_as_a_template() {
    let text = "it('sends ' + type + \" as text\", () => {})\nit(title, () => {})";
    assert_eq!(tests("a.js", text), ["sends ${type} as text", "${title}"]);
}

#[test]
fn every_language_lists_its_tests_and_whether_they_assert() {
    let jest = "describe('d', () => {\n it('a', () => { expect(f()).toBe(1) })\n \
        for (const n of [1]) test.each([1])('b', async () => { f() })\n})";
    for (path, text, expected) in [
        (
            "a.py",
            "class T:\n @x\n def test_a(s): assert f()\ndef test_b(): f()\ndef g(): 1",
            ["test_a!", "test_b"],
        ),
        ("a.js", jest, ["a!", "b"]),
        ("a.ts", jest, ["a!", "b"]),
        (
            "a.tsx",
            "it('a', () => { r(<a>http://b</a>); expect(1) })\nit('b', () => f<T>())",
            ["a!", "b"],
        ),
        (
            "a.jsx",
            "it('a', () => { r(<a>http://b</a>); expect(1) })\nit('b', () => f())",
            ["a!", "b"],
        ),
        (
            "a.rs",
            "#[tokio::test]\n// c\nasync fn a() { assert!(f()) }\n#[test] fn b() { f(); }\nfn c() {}",
            ["a!", "b"],
        ),
        (
            "a.go",
            "package a\nfunc TestA(t *testing.T) { ok(t) }\nfunc TestB(t *testing.T) { f() }\nfunc Testy() {}",
            ["TestA!", "TestB"],
        ),
        (
            "A.java",
            "class A { @Test void a() { assertTrue(f()); } @Test(x=1) void b() { f(); } void c() {} }",
            ["a!", "b"],
        ),
        (
            "a.rb",
            "describe A do\n it('a') { expect(f).to be }\n def test_b; f; end\nend",
            ["a!", "test_b"],
        ),
        (
            "a.c",
            "void test_a(void) { assert(f()); }\nvoid test_b(void) {\n#if 0\nassert(f());\n#endif\n}",
            ["test_a!", "test_b"],
        ),
    ] {
        assert_eq!(tests(path, text), expected, "{path}");
    }
}

#[test]
fn cpp_macros_declare_tests_under_the_names_that_runners_print() {
    let text = r#"
        namespace {
        TEST_F(Calc, Adds) { EXPECT_EQ(f(), 1); }
        TEST(Calc, DISABLED_Later) { EXPECT_EQ(f(), 1); }
        TEST(Calc, Skips) { GTEST_SKIP(); EXPECT_EQ(f(), 1); }
        TEST(Calc, Idles) { f(); SUCCEED(); }
        }
        TEST_CASE("a \"b\" (c)",
                  "[tag]") // Why.
        { SECTION("s") { CHECK(f()); } }
        TEST_CASE_METHOD(Fixture<int>, "hidden", "[.]") { CHECK(f()); }
        TEST_SUITE("suite") {
        TEST_CASE_TEMPLATE("typed", T, int, char) { CHECK(f<T>()); }
        TEST_CASE("skipped" * doctest::skip()) { CHECK(f()); }
        }
        BOOST_AUTO_TEST_SUITE(all)
        BOOST_AUTO_TEST_CASE(boosts) { BOOST_TEST(f()); }
        BOOST_AUTO_TEST_SUITE_END()
        #ifdef WITH_OWN
        JSONTEST_FIXTURE_LOCAL(Value, own) { SAME(f(), 1); }
        EXAMPLE(unusual) { ASSERT_TRUE(f()); }
        #endif
        PYBIND11_MODULE(calc, m) { assert(m); }
    "#;
    assert_eq!(
        tests("a.cc", text).join(", "),
        "Calc.Adds!, Calc.Later, Calc.Skips, Calc.Idles, a \"b\" (c)!, hidden, typed!, skipped, \
         boosts!, Value.own!, unusual!"
    );
    assert_eq!(outline("a.cc", text).items.last().unwrap().line, 23);
}

#[test]
fn cpp_functions_of_every_form_are_found() {
    let text = "LIB_BEGIN_NAMESPACE\nclass LIB_API Box : public Base {\npublic:\n  Box() : n(1) {}\n  \
        int& get() { return n; }\n  Box(Box&&) = default;\n  int n;\n};\n\
        template <class T> T* Bag<T>::first() { return p; }\nint safe() try { return 1; } catch (...) {}\n";
    let mut functions = outline("a.h", text).items;
    functions.retain(|item| item.kind == Kind::Function);
    let names: Vec<_> = functions.iter().map(|item| item.name.as_str()).collect();
    assert_eq!(names, ["Box", "get", "Bag<T>::first", ""]);
}

#[test]
fn layout_comments_and_quotes_change_no_shape() {
    for (path, texts) in [
        (
            "a.py",
            [
                "def f(a):\n  assert g('x', a)==1",
                "def f(a: int):\n    \"\"\"Doc.\"\"\"\n    assert (\n g(\"x\", a,) == 1 # c\n)",
            ],
        ),
        ("a.js", ["let a = x => f('x');", "const a = (x) =>\n  f(\"x\", /* c */)"]),
        ("a.rs", ["fn f() { m!(g(|x| x + 1)); }", "fn f() {\n m!(g(|x| { x + 1 }),);\n}"]),
        ("a.rb", ["it('a') { f 1 }", "it \"a\" do\n  f(1)\nend"]),
    ] {
        assert!(is_same(path, texts), "{path}");
    }
}

#[test]
fn what_changes_the_meaning_changes_the_shape() {
    for (path, texts) in [
        ("a.py", ["x = (a + b) * c", "x = a + b * c"]),
        ("a.py", ["if a:\n  b()\n  c()", "if a:\n  b()\nc()"]),
        ("a.py", ["assert x, 'm'", "assert (x, 'm')"]),
        ("a.js", ["f('x')", "f(x)"]),
        ("a.js", ["f()", "f"]),
        ("a.jsx", ["f(<a>// b</a>)", "f(<a>// c</a>)"]),
        ("a.go", ["func ExampleA() {\n// Output: 1\n}", "func ExampleA() {\n// Output: 2\n}"]),
    ] {
        assert!(!is_same(path, texts), "{texts:?}");
    }
}

#[test]
fn deep_nesting_does_not_exhaust_the_stack() {
    let text = format!("x = {}1{}", "[".repeat(20_000), "]".repeat(20_000));
    assert!(!is_same("a.py", [&text, &text.replace('1', "2")]));
    assert_eq!(Survey::of(language("a.py").unwrap(), &format!("def f(): {text}")).parts.len(), 1);
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_text_gives_spans_that_lie_in_it(
        language in 0..LANGUAGES.len(),
        text in r#"(def test_a|TEST\(|fn |it\(|#\[test\]|/// ```|>>> |class A|[(){}:'"é=; \n]|end|=>){0,30}"#,
    ) {
        let language = LANGUAGES[language];
        for item in Outline::of(language, &text).with_examples(language, &text).items {
            prop_assert!(text.get(item.span).is_some());
        }
        for part in Survey::of(language, &text).parts {
            prop_assert!(text.get(part.span).is_some());
        }
    }
}
