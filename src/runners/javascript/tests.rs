use crate::runners::steering::orders::Orders;
use crate::runners::steering::testing::{Sample, tools};
use crate::runners::{jest, mocha, node, tap, vitest};

/// Tests that read the same in every runner. One of them fails if it can see the orders.
const SUMS: &str = r#"
describe("sums", () => {
  it("fails", () => { throw new Error("wrong"); });
  it("adds #1", () => { if (process.env.LOOPHOOK_STEERING) throw new Error("steered"); });
  it.skip("waits", () => {});
});
"#;
const NAMESAKE: &str = r#"describe("sums", () => { it("fails", () => {}); });"#;
const BROKEN: &str = r#"describe("broken", () => { throw new Error("no such module"); });"#;
const NEVER_LOADED: &str = "
process.getBuiltinModule('fs').writeFileSync('loaded', '');
it('is not chosen', () => {});
";

fn sample(files: &[(&str, &str)]) -> Sample {
    let sample = Sample::new(files);
    sample.with_path(&tools("bin")).with_path(&tools("javascript/node_modules/.bin"))
}

fn four_files() -> Sample {
    sample(&[
        ("package.json", "{}"),
        ("test/a.test.js", BROKEN),
        ("test/b.test.js", SUMS),
        ("test/c.test.js", NAMESAKE),
        ("test/d.test.js", NEVER_LOADED),
    ])
}

/// All of [`four_files`] but the last, without one test.
fn narrowed(sample: &Sample, left_out: &str) -> Orders {
    let chosen = sample.only(&["test/a.test.js", "test/b.test.js", "test/c.test.js"]);
    Orders { without: vec![left_out.into()], ..chosen }
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn jest_takes_orders() {
    let sample = four_files();
    let orders = narrowed(&sample, "test/b.test.js › sums › fails");
    sample.steer("jest --bail --onlyChanged >/dev/null 2>&1", &orders).assert_reports(&[
        "unloaded test/a.test.js",
        "passed test/b.test.js › sums › adds #1",
        "skipped test/b.test.js › sums › waits",
        "passed test/c.test.js › sums › fails",
    ]);
    assert!(!sample.root.join("loaded").exists());

    sample.write("package.json", r#"{"jest": {"displayName": "unit"}}"#);
    let ran = sample.assert_names_match(&jest::TOOL, "jest --verbose b.test");
    assert_eq!(ran.file_of("unit test/b.test.js › sums › fails"), Some("test/b.test.js"));
    sample.steer("jest --unknown-option", &orders).assert_ends(1, &["no report"]);
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn vitest_takes_orders() {
    let sample = four_files();
    let orders = narrowed(&sample, "test/b.test.js > sums > fails");
    sample.steer("vitest run --globals --bail 1 --changed >/dev/null", &orders).assert_reports(&[
        "unloaded test/a.test.js",
        "passed test/b.test.js > sums > adds #1",
        "skipped test/b.test.js > sums > waits",
        "passed test/c.test.js > sums > fails",
    ]);
    assert!(!sample.root.join("loaded").exists());

    let retried = "let n = 0; it('retries', { retry: 1 }, () => expect(n++).toBe(1));";
    sample.write("test/b.test.js", &format!("{SUMS}{retried}"));
    sample.write("vitest.config.mjs", "export default { test: { name: 'unit', globals: true } };");
    sample.assert_names_match(&vitest::TOOL, "FORCE_COLOR=1 vitest run --reporter=verbose b.test");
    sample.assert_names_match(&vitest::TOOL, "vitest run --reporter=json b.test");
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn a_vitest_report_that_is_written_to_a_file_is_read() {
    let sample = four_files();
    let line = "vitest run --globals --reporter=json --outputFile=output.json b.test";
    let printed = sample.run(line).text;
    let read = |text: &str| vitest::TOOL.read_alone(line, &vitest::with_written_reports(text));
    assert_eq!(read(&printed)[0].failing, ["sums > fails"]);
    assert!(read(&printed.repeat(2)).is_empty(), "the first was overwritten");
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn mocha_takes_orders() {
    let sample = four_files();
    sample.write("test/helper.js", "global.answer = 42;");
    sample.write(
        "test/c.test.js",
        "describe('hooks', () => {
           let n = 0;
           beforeEach(() => { if (n++ == 0) throw new Error('set-up'); });
           afterEach(() => { if (n == 2) throw new Error('teardown'); });
           for (const name of ['first', 'second', 'third']) it(name, () => answer);
         });",
    );
    sample.steer("mocha --bail -R dot", &narrowed(&sample, "sums > waits")).assert_reports(&[
        "unloaded test/a.test.js",
        "failed sums > fails",
        "passed sums > adds #1",
        "failed hooks > first",
        "failed hooks > second",
        "passed hooks > third",
    ]);
    assert!(!sample.root.join("loaded").exists());

    sample.assert_names_match(&mocha::TOOL, "mocha test/b.test.js");
    sample.write("test/c.test.js", "it('exits', () => process.exit(3));");
    sample.steer("mocha test/c.test.js", &Orders::default()).assert_ends(3, &["partial"]);
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn node_takes_orders() {
    let import = "const { describe, it, before } = require('node:test');";
    let exits = "describe('exits', () => { before(() => process.exit(3)); it('now', () => {}); });";
    let sample = four_files();
    sample.write("test/b.test.js", &format!("{import}{SUMS}"));
    sample.write("test/c.test.js", &format!("{import}{exits}"));
    let ran = sample.steer("node --test >/dev/null", &narrowed(&sample, "exits > now"));
    let mut lines = ran.lines();
    // Node 20 names a file by its whole path, and later versions do not.
    assert!(lines.pop().unwrap().ends_with("test/a.test.js"));
    assert_eq!(lines, ["failed sums > fails", "passed sums > adds #1", "skipped sums > waits"]);
    assert_eq!(ran.code, 0);
    assert!(!sample.root.join("loaded").exists());

    sample.assert_names_match(&tap::TOOL, "node --test --test-reporter=tap test/b.test.js");
    sample.assert_names_match(&node::TOOL, "node --test --test-reporter=spec test/b.test.js");
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn every_package_of_a_workspace_gets_its_turn() {
    let script = |name, test| format!(r#"{{"name": "{name}", "scripts": {{"test": "{test}"}}}}"#);
    let sample = sample(&[
        ("Makefile", "test:\n\tnpm test --workspaces\n"),
        ("package.json", r#"{"workspaces": ["a", "b", "c"]}"#),
        ("pnpm-workspace.yaml", "packages: [a, b, c]"),
        ("a/package.json", &script("a", "c8 --100 --all mocha")),
        ("a/uncovered.js", "exports.answer = 42;"),
        ("a/test/a.js", SUMS),
        ("b/package.json", &script("b", "node -e 0 && node --test")),
        ("b/test/b.js", "require('node:test')('is not chosen', () => {});"),
        ("c/package.json", &script("c", "jest")),
        ("c/c.test.js", NAMESAKE),
    ]);
    for line in ["make test", "pnpm -r --workspace-concurrency=1 test"] {
        sample.steer(line, &sample.only(&["a/test/a.js", "c/c.test.js"])).assert_reports(&[
            "failed sums > fails",
            "passed sums > adds #1",
            "skipped sums > waits",
            "passed c.test.js › sums › fails",
        ]);
    }
}
