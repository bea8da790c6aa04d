//! RSpec. A name is the full description, whose parts cannot be told apart.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use super::steering::hook::Variables;
use crate::syntax::text::shell_word;

pub const TOOL: ToolReader = ToolReader {
    name: "rspec",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["rspec"],
    marks: &["\"summary_line\":", " example, ", " examples, ", "\nrspec ./"],
    read,
    short_name: |name| name,
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["rspec"],
    flags: "-e=* --example=* -E=* --example-matches=* --seed=* --fail-fast --only-failures \
            --no-color -b --backtrace -fd -fp -f=d -f=documentation --format=documentation \
            --format=progress",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut in_failures = false;
    for line in log.lines() {
        if let Some(report) = json_report(line) {
            let run = runs.current(line);
            for example in report["examples"].as_array().into_iter().flatten() {
                let status = match example["status"].as_str() {
                    Some("passed") => TestStatus::Passed,
                    Some("pending") => TestStatus::Skipped,
                    _ => TestStatus::Failed,
                };
                run.record(status, example["full_description"].as_str().unwrap_or_default());
                run.count(status);
                if let Some(message) = example["exception"]["message"].as_str() {
                    run.quote(message);
                }
            }
            if report["summary"]["errors_outside_of_examples_count"].as_u64() > Some(0) {
                run.did_not_build();
                run.quote(report["messages"][0].as_str().unwrap_or_default());
            }
            runs.close(line);
        } else if line.fits("{n} example{}, {n} failure{}") {
            let counts = Counts::out_of(
                line.number(),
                line.total_of(&["failure"]),
                line.total_of(&["pending"]),
            );
            let run = runs.current(line);
            if line.contains("outside of examples") {
                run.fault.get_or_insert("an error occurred outside of examples");
            }
            runs.finish(line, counts);
            in_failures = false;
        } else if let Some([_, name]) = line.scan("rspec {} # {}") {
            runs.latest(line).fail(name);
        } else if line == "Failures:"
            || line.starts_with_any(&["An error occurred ", "While loading "])
        {
            in_failures = true;
            if line.contains("hile loading ") {
                runs.current(line).did_not_build();
            }
        } else if line.starts_with("Finished in ") {
            in_failures = false;
        } else if in_failures {
            // The backtrace starts with `#`.
            let run = runs.current(line);
            if line.trim_start().starts_with("# ") { run.show(line) } else { run.quote(line) }
        }
    }
}

/// What `--format json` prints, with no line end before or after it.
fn json_report(line: &str) -> Option<Value> {
    let start = line.find("{\"version\":")?;
    if !line.contains("\"summary_line\":") {
        return None;
    }
    serde_json::Deserializer::from_str(&line[start..]).into_iter().next()?.ok()
}

/// RSpec adds what `SPEC_OPTS` requires to what `.rspec` and its command line require.
pub fn steer(folder: &Path, env: &mut Variables) -> Result<()> {
    let script = folder.join("rspec.rb");
    fs_err::write(&script, include_str!("rspec.rb"))?;
    env.add_options("SPEC_OPTS", &format!("--require {}", shell_word(&script.to_string_lossy())));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::TOOL;
    use crate::runners::steering::orders::Orders;
    use crate::runners::steering::testing::Sample;

    const SUMS: &str = r#"
RSpec.describe 'sums' do
  it('fails') { raise 'wrong' }
  it('adds "é" \\') { expect(ENV['LOOPHOOK_STEERING']).to be_nil }
  xit('waits') {}
  it { expect(1).to eq 1 }
end
"#;

    const HOOKS: &str = r#"
RSpec.describe 'teardown' do
  after(:context) { raise 'wrong' }
  include_examples 'shared'
  it('exits "é" \\') { exit! 3 }
end
"#;

    #[test]
    #[ignore = "needs the tools of .ci/tools"]
    fn rspec_takes_orders() {
        let sample = Sample::new(&[
            ("Rakefile", "require 'rspec/core/rake_task'\nRSpec::Core::RakeTask.new(:spec)"),
            (".rspec", "--fail-fast"),
            ("spec/a_spec.rb", "RSpec.shared_examples('shared') { it('works') {} }"),
            ("spec/b_spec.rb", "RSpec.describe('broken') { it('is lost') {}; Missing }"),
            ("spec/c_spec.rb", SUMS),
            ("spec/d_spec.rb", HOOKS),
            ("spec/e_spec.rb", "exit! 4\nRSpec.describe('not chosen') {}"),
        ]);
        let chosen = sample.only(&["spec/b_spec.rb", "spec/c_spec.rb", "spec/d_spec.rb"]);
        let orders = Orders { without: vec![r#"teardown exits "é" \"#.into()], ..chosen };
        let ran = sample.steer("rake spec >/dev/null", &orders);
        ran.assert_reports(&[
            "unloaded ./spec/b_spec.rb",
            "failed sums fails",
            r#"passed sums adds "é" \"#,
            "skipped sums waits",
            "passed sums is expected to eq 1",
            "failed teardown works",
        ]);
        assert_eq!(ran.file_of("teardown works"), Some("spec/d_spec.rb"));

        sample.assert_names_match(&TOOL, "rspec --no-fail-fast --format json spec/c_spec.rb");
        sample.steer("rspec", &sample.only(&[])).assert_reports(&[]);
        sample.steer("rspec spec/e_spec.rb", &Orders::default()).assert_ends(4, &["partial"]);
    }
}
