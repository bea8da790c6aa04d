//! The commands of Ruby projects: RSpec, Rails, Rake and RuboCop.

use super::project::{Detected, Detector, Ecosystem, Project, ProjectFile, found, implied};
use crate::model::definition::Detect;
use crate::syntax::text::identifiers;
use crate::syntax::text::listed;

pub const DETECTOR: Detector = Detector {
    ecosystem: Ecosystem::Ruby,
    find: detect,
    covers: |nested| !nested.inner.has("Gemfile"),
};

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let exec = if project.has("Gemfile") { "bundle exec " } else { "" };
    if kind == Detect::Lint {
        return found(format!("{exec}rubocop"), project.first_of(&[".rubocop.yml"])?);
    }
    if kind == Detect::Types {
        return found(format!("{exec}srb tc"), project.first_of(&["sorbet/config"])?);
    }
    let rspec = |file| implied(format!("{exec}rspec"), file, is_test);
    let configured =
        project.first_of(&[".rspec"]).or_else(|| project.first_saying(&["Gemfile"], "rspec"));
    let rake = || {
        let file = project.first_of(&["Rakefile", "rakefile", "Rakefile.rb"])?;
        found(format!("{exec}rake {}", rake_task(&project.text(file))?), file)
    };
    let has_specs = || !project.names("spec", |name| name.ends_with(".rb")).is_empty();
    (configured.and_then(rspec))
        .or_else(|| implied("bin/rails test", project.first_of(&["bin/rails"])?, is_test))
        .or_else(rake)
        .or_else(|| if has_specs() { rspec("spec") } else { None })
}

/// The task that runs the tests: `task :test`, `task test: …` or `Rake::TestTask.new(:spec)`.
fn rake_task(rakefile: &str) -> Option<&str> {
    let tasks = rakefile.lines().filter_map(|line| {
        let code = line.split('#').next()?;
        let mut words = identifiers(code);
        match words.find(|word| listed("task TestTask", word))? {
            "task" => words.next().filter(|name| *name == "test"),
            _ => {
                let arguments = code.split_once("TestTask.")?.1;
                let is_named = arguments.split(['{', '|']).next()?.contains([':', '"', '\'']);
                if is_named { words.nth(1) } else { Some("test") }
            }
        }
    });
    tasks.min_by_key(|name| *name != "test")
}

fn is_test(file: &ProjectFile) -> bool {
    file.is_named_as_a_test("rb")
}
