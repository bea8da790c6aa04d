//! Warnings about a definition that is valid, but could pass without proving anything.

use regex_syntax::hir::{Class, Hir, HirKind};

use super::definition::{BUILT_IN_NUMBERS, Check, Definition};
use super::exit_when::ExitWhen;
use super::values::Pattern;
use crate::syntax::shell::{self, Command, Joint, Step};
use crate::syntax::text::listed;

/// One sentence for each weakness, with its remedy. None quotes a command, which may be hidden.
pub fn warnings(definition: &Definition) -> Vec<String> {
    let mut warnings = Vec::new();
    for check in definition.contract() {
        let subject = if definition.checks.is_empty() {
            "the check".to_owned()
        } else {
            format!("the check `{}`", check.name)
        };
        let found = [
            unproven_count(&check),
            cannot_fail(&check).or_else(|| loses_failures(&check)),
            hides_a_suite(&check),
            is_typeset(&check),
        ];
        warnings.extend(found.into_iter().flatten().map(|fault| format!("{subject} {fault}")));
    }
    warnings
}

/// `grep -c error` also counts zero when the tool never ran.
fn unproven_count(check: &Check) -> Option<String> {
    let named = check.exit_when.iter().flat_map(ExitWhen::names);
    let mut parsed = named.chain(check.metrics.keys().map(String::as_str));
    let count = parsed.find(|name| !BUILT_IN_NUMBERS.contains(name))?;
    let fault = match &check.proof {
        None => "has no `proof`",
        Some(proof) if !needs_digit(proof) => "its `proof` needs no digit",
        Some(_) => return None,
    };
    Some(format!(
        "reads `{count}` from text and {fault}, so it could pass when nothing ran; set `proof` \
         to a pattern that counts the work done, such as `[1-9][0-9]* files checked`"
    ))
}

/// An editor's quotes and spaces are plain letters to the shell, so a search finds nothing.
fn is_typeset(check: &Check) -> Option<String> {
    let odd = check.command.chars().find(|c| "“”„‘’\u{a0}\u{202f}\u{3000}".contains(*c))?;
    Some(format!(
        "holds U+{:04X}, which the shell takes for neither a quote nor a space; unless it is \
         meant, type the plain one",
        u32::from(odd)
    ))
}

fn needs_digit(pattern: &Pattern) -> bool {
    regex_syntax::parse(pattern.0.as_str()).is_ok_and(|hir| every_match_has_a_digit(&hir))
}

fn every_match_has_a_digit(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.iter().any(u8::is_ascii_digit),
        HirKind::Class(Class::Unicode(class)) => {
            // Only ASCII is judged: `\d` also holds the digits of every other script.
            let is_fine = |c: char| c.is_ascii_digit() || matches!(c, '.' | ',');
            let chars = class.iter().flat_map(|range| range.start()..=range.end());
            let ascii: Vec<_> = chars.take_while(char::is_ascii).collect();
            ascii.iter().any(char::is_ascii_digit) && ascii.into_iter().all(is_fine)
        }
        HirKind::Class(Class::Bytes(class)) => {
            class.iter().all(|range| range.start() >= b'0' && range.end() <= b'9')
        }
        HirKind::Repetition(repeated) => repeated.min > 0 && every_match_has_a_digit(&repeated.sub),
        HirKind::Capture(group) => every_match_has_a_digit(&group.sub),
        HirKind::Concat(parts) => parts.iter().any(every_match_has_a_digit),
        HirKind::Alternation(parts) => parts.iter().all(every_match_has_a_digit),
        HirKind::Empty | HirKind::Look(_) => false,
    }
}

fn cannot_fail(check: &Check) -> Option<String> {
    let reads_output = check.exit_when.as_ref().is_some_and(|condition| {
        condition.names().iter().any(|name| *name != "exit") || !condition.patterns().is_empty()
    });
    let has_other_test = reads_output || check.report.is_some() || check.ratchet;
    (!has_other_test && always_exits_zero(&check.command)).then(|| {
        "exits 0 whatever happens, so it proves nothing; let the command fail, or test its \
         output in `exit_when`"
            .to_owned()
    })
}

/// A script's exit code is that of its last line.
fn loses_failures(check: &Check) -> Option<String> {
    let steps = shell::steps(&check.command);
    let is_scripted = steps.iter().any(|step| {
        listed("set if for while case exit return {", first_word(step)) || step.text.contains("<<")
    });
    let is_set_up = |word: &str| word.contains('=') || listed("cd export echo source .", word);
    let is_dropped = |step: &Step| step.joint == Joint::Line && !is_set_up(first_word(step));
    (check.exit_when.is_none() && !is_scripted && steps.iter().rev().skip(1).any(is_dropped)).then(
        || {
            "is judged by its last line alone; start it with `set -e`, or join its lines with `&&`"
                .to_owned()
        },
    )
}

/// Work on the second suite of `a && b` moves no score while the first is red.
fn hides_a_suite(check: &Check) -> Option<String> {
    let steps = shell::steps(&check.command);
    let is_suite = |step: &&Step| shell::parse(step.text).iter().any(runs_tests);
    let mut chains = steps.split_inclusive(|step| !matches!(step.joint, Joint::And | Joint::Pipe));
    chains.any(|chain| chain.iter().filter(is_suite).count() > 1).then(|| {
        "joins two test suites with `&&`, so the second is unseen while the first is red; give \
         each its own entry under `checks`"
            .to_owned()
    })
}

/// Whether a command plainly calls a test runner.
pub fn runs_tests(command: &Command) -> bool {
    const RUNNERS: &str = "ava bats ctest jest mocha nox phpunit prove pytest rspec tox vitest";
    const WITH_A_VERB: &str = "bun cargo composer deno dotnet go gradle gradlew just make mix mvn \
                               mvnw npm playwright pnpm rails rake swift yarn";
    let is_verb =
        |word: &str| word.starts_with("test") || word == "nextest" || listed(RUNNERS, word);
    match command.program() {
        "node" => command.has("--test"),
        python if python.starts_with("python") => command.has("pytest unittest test"),
        program if listed(WITH_A_VERB, program) => command.operands().any(is_verb),
        program => listed(RUNNERS, program),
    }
}

/// Errs towards `false`: a script that we do not understand is taken to be able to fail.
fn always_exits_zero(script: &str) -> bool {
    let steps = shell::steps(script);
    let may_leave_early = steps.iter().any(|step| {
        let mut words = step.text.split(|c: char| !c.is_alphanumeric() && c != '-');
        step.text != "exit 0" && words.any(|word| listed("exit exec set trap", word))
    });
    let succeeds = |step: &Step| {
        listed("true : echo printf exit", first_word(step))
            || step.joint == Joint::Background
            || matches!(&shell::parse(step.text)[..], [only] if ignores_failures(only))
    };
    let mut list = true;
    let mut joined_by = Joint::Then;
    for pipeline in steps.split_inclusive(|step| step.joint != Joint::Pipe) {
        let is_zero = pipeline.iter().all(|step| !step.is_grouped && succeeds(step));
        list = match joined_by {
            Joint::And => list && is_zero,
            Joint::Or => list || is_zero,
            _ => is_zero,
        };
        joined_by = pipeline.last().map_or(Joint::Then, |step| step.joint);
    }
    list && !may_leave_early
}

fn first_word<'a>(step: &'a Step) -> &'a str {
    step.words.first().map_or("", String::as_str)
}

fn ignores_failures(command: &Command) -> bool {
    let is_flag_i = |word: &String| {
        let flags = word.strip_prefix('-').unwrap_or_default();
        flags.contains('i') && flags.chars().all(|flag| "Bikrs".contains(flag))
    };
    match command.program() {
        "make" | "gmake" => command.has("--ignore-errors") || command.args().iter().any(is_flag_i),
        "mvn" | "mvnw" => command.has("-fn --fail-never -Dmaven.test.failure.ignore=true"),
        _ => command.has("--exit-zero") || command.value_of("--issues-exit-code") == Some("0"),
    }
}

#[cfg(test)]
mod tests {
    use super::{always_exits_zero, needs_digit, warnings};
    use crate::model::definition::Definition;

    fn warnings_of(assignments: &[&str]) -> String {
        let mut definition = Definition::default();
        for assignment in assignments {
            definition.set(assignment).unwrap();
        }
        warnings(&definition).join("\n")
    }

    #[test]
    fn a_count_from_text_needs_a_proof_with_a_digit() {
        let count = ["check_command=./lint || true", "exit_when=ERRORS == 0"];
        let with_proof = |proof| warnings_of(&[count[0], count[1], proof]);
        assert!(warnings_of(&count).contains("reads `ERRORS` from text and has no `proof`"));
        assert!(with_proof("proof=done").contains("needs no digit"));
        assert_eq!(with_proof(r"proof=\d+ files"), "");
        assert!(warnings_of(&["check_command=x", r"metrics.n=(\d+)"]).contains("reads `n`"));
        assert_eq!(warnings_of(&["check_command=make", "exit_when=failed == 0"]), "");
    }

    #[test]
    fn lines_whose_failure_would_be_lost_draw_a_warning() {
        assert!(warnings_of(&["check_command=./a.sh\n./b.sh"]).contains("last line alone"));
        for script in
            ["set -e\n./a.sh\n./b.sh", "cd api\n./a.sh &&\n./b.sh", "./a.sh || exit 1\n./b.sh"]
        {
            assert_eq!(warnings_of(&[&format!("check_command={script}")]), "", "{script}");
        }
    }

    #[test]
    fn a_suite_behind_another_draws_a_warning() {
        let warns = |line| warnings_of(&[&format!("check_command={line}")]).contains("`checks`");
        for line in ["pytest api && pytest web", "cargo test | tee log && cd ui && npm run test:ci"]
        {
            assert!(warns(line), "{line}");
        }
        for line in
            ["pytest api web", "test -d tests && ruff check tests && pytest", "jest || jest"]
        {
            assert!(!warns(line), "{line}");
        }
    }

    #[test]
    fn a_warning_names_its_check_and_not_the_command() {
        let said = warnings_of(&["checks=[{name: held-out, command: echo secret, hidden: true}]"]);
        assert!(said.starts_with("the check `held-out` exits 0") && !said.contains("secret"));
    }

    #[test]
    fn only_patterns_that_every_match_gives_a_digit_count() {
        for pattern in [r"\d+ tests", "ran [1-9]", r"(?i)(\d a|b 7)", r"[\d,]+ files", r"(?-u:\d)"]
        {
            assert!(needs_digit(&pattern.parse().unwrap()), "{pattern}");
        }
        for pattern in ["tests", r"\d* tests", r"\d+|none", r"\w+", ".+", "a{2}", "[^0-9]"] {
            assert!(!needs_digit(&pattern.parse().unwrap()), "{pattern}");
        }
    }

    #[test]
    fn scripts_that_cannot_fail_are_told_from_those_that_can() {
        for script in [
            "true",
            "echo 'a && false'",
            "make test || true",
            "make test &",
            "# to do",
            "make test&",
            "make # it's slow\ntrue",
            "(make; lint) || true",
            "uv run ruff check --exit-zero .",
            "make -i test",
            "make -ki test && mvn test -Dmaven.test.failure.ignore=true",
            "make && lint ||\n :",
            "make test; exit 0",
            "make test\necho done\n",
            "make | tee log || echo failed",
        ] {
            assert!(always_exits_zero(script), "{script}");
        }
        for script in [
            "make test && echo ok",
            "echo start; make test",
            "make || true && lint",
            "echo x | grep y",
            "make | true",
            "make && (lint; true)",
            "make # || true",
            "make || { echo no; false; }",
            "ruff check --exit-zero . && make -Cci test",
            "grep -i ok log",
            "set -e; make; echo ok",
            "make || exit 1; echo ok",
            "make || { echo no; exit 1; }",
            "sh -c 'make; true' é",
            "if make; then echo ok; else false; fi",
        ] {
            assert!(!always_exits_zero(script), "{script}");
        }
    }
}
