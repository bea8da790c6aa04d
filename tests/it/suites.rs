//! `detect` in projects with several suites, and with build tools that must compile first.

use crate::support::Sandbox;

const DETECT: &[&str] = &["arm", "--set", "detect=test"];

#[test]
fn the_loop_s_condition_holds_for_each_suite() {
    let sandbox = Sandbox::new();
    for folder in ["api", "web"] {
        sandbox.write(format!("{folder}/Makefile"), "test:\n\t@cat cover\n");
    }
    sandbox.write("api/cover", "COVER=90\n");
    sandbox.write("web/cover", "COVER=60\n");
    let session = sandbox.session("s");
    session
        .run(&[DETECT, &["--exit-when", "COVER >= 80"]].concat())
        .ok()
        .says("Check api/: `cd api && make test`, until COVER >= 80");
    session.stop().blocks("COVER=60");
    sandbox.write("web/cover", "COVER=80\n");
    session.stop().allows();
    session.is("passed", 2);
}

#[test]
fn more_suites_than_a_pass_has_time_for_are_refused() {
    let sandbox = Sandbox::new();
    for folder in ["api", "web"] {
        sandbox.write(format!("{folder}/Makefile"), "test:\n");
    }
    let arm = sandbox.session("s").run(&[DETECT, &["--set", "timeout=4h"]].concat());
    arm.exits(1).says("`cd web && make test`").says("Ask the user");
}

#[test]
#[ignore = "needs pytest and jest"]
fn python_and_javascript_suites_are_scored_together() {
    let mut sandbox = Sandbox::new();
    sandbox.use_tools();
    sandbox.write(".gitignore", "__pycache__\n.pytest_cache\n");
    sandbox.set_env("PYTHONDONTWRITEBYTECODE", 1);
    sandbox.write("package.json", r#"{"scripts": {"test": "jest"}}"#);
    sandbox.write("sum.test.js", "test('sums', () => expect(require('./sum')).toBe(3));\n");
    sandbox.write("sum.js", "module.exports = 2;\n");
    sandbox.write("api/pyproject.toml", "[tool.pytest.ini_options]\npythonpath = ['.']\n");
    let test = |n| format!("def test_{n}():\n    assert rates.LEVEL >= {n}\n");
    let tests: String = (1..=3).map(test).collect();
    sandbox.write("api/tests/test_rates.py", format!("import rates\n{tests}"));
    sandbox.write("api/rates.py", "LEVEL = 0\n");
    sandbox.commit();

    let session = sandbox.session("s");
    session.run(&[DETECT, &["--set", "plateau=1"]].concat()).ok().says("3 of 3 tests failed");
    // Each pass mends a test of the second suite, while the first stays red.
    for level in 1..=2 {
        sandbox.write("api/rates.py", format!("LEVEL = {level}\n"));
        session.stop().blocks("sums");
    }
    sandbox.write("sum.js", "module.exports = 3;\n");
    session.stop().blocks("test_3");
    sandbox.write("api/rates.py", "LEVEL = 3\n");
    session.stop().allows();
    session.is("passed", 4);
}

#[test]
#[ignore = "needs CMake and Rake"]
fn cmake_compiles_each_edit_and_rake_runs_its_task() {
    let mut sandbox = Sandbox::new();
    sandbox.use_tools();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(sum C)\nenable_testing()\n\
                 add_executable(sum sum.c)\nadd_test(NAME sums COMMAND sum)\n";
    sandbox.write("CMakeLists.txt", lists);
    sandbox.write("sum.c", "int main(void) { return 1; }\n");
    sandbox.write("Rakefile", "task :test do\n  ruby 'spec/rate_spec.rb'\nend\n");
    let spec = "require 'minitest/autorun'\nrequire './rate'\n\
                describe('rate') { it('is 3') { _(RATE).must_equal 3 } }\n";
    sandbox.write("spec/rate_spec.rb", spec);
    sandbox.write("rate.rb", "RATE = 2\n");
    sandbox.commit();

    let session = sandbox.session("s");
    session.run(DETECT).ok().says("`rake test`");
    sandbox.write("rate.rb", "RATE = 3\n");
    session.stop().blocks("sums");
    sandbox.write("sum.c", "int main(void) { return 0; }\n");
    session.stop().allows();
    session.is("passed", 2);
}
