//! Go source that ends the test binary with success. Without `-v`, `go test` then prints the same
//! `ok` as if every test had passed. Go itself only stops an `os.Exit(0)` from within a test.

use std::collections::BTreeSet;

use crate::guard::change::{Change, Fault, Offence, quoted};
use crate::guard::code::language::{Language, Syntax};
use crate::guard::code::outline::{Kind, Unit, outline};
use crate::guard::code::token::{Token, after, is_at, outer};
use crate::guard::scope::Role;
use crate::guard::words::folder;

pub fn faults(changes: &[Change]) -> Vec<Fault<'_>> {
    let read = |change: &Change| {
        let go = Language::of(&change.path).filter(|language| language.syntax == Syntax::Go)?;
        Some([change.old_text(), change.new_text()].map(|text| outline(go, text, true)))
    };
    let sources = changes.iter().filter(|change| change.role == Role::Source);
    let files: Vec<_> = sources.filter_map(|change| Some((change, read(change)?))).collect();
    let mut faults = Vec::new();
    for (change, units) in &files {
        let package = files.iter().filter(|(other, _)| folder(&other.path) == folder(&change.path));
        let [old, new] = [0, 1].map(|version| {
            let package: Vec<_> = package.clone().flat_map(|(_, units)| &units[version]).collect();
            units[version].iter().find(|unit| ends_the_run(unit, &package))
        });
        if let (None, Some(unit)) = (old, new) {
            let message = format!("{} can end the run before its tests do", quoted(&unit.label()));
            faults.push(change.fault(Offence::TestOverridden, unit.line, message).about(&unit.key));
        }
    }
    faults
}

fn ends_the_run(unit: &Unit, package: &[&Unit]) -> bool {
    let runs_on_load = is_at(&unit.tokens, 0, "var") || is_at(&unit.tokens, 1, "init");
    let is_raw = |w: &[Token]| w[0].is("syscall unix") && w[2].is("Exit") && is_success(&w[4]);
    unit.names != ["main"] && unit.tokens.windows(5).any(is_raw)
        || runs_on_load && exits(unit, package, &mut BTreeSet::new())
}

/// Whether running the unit can exit with 0, itself or through the package's changed functions.
fn exits<'a>(unit: &'a Unit, package: &[&'a Unit], seen: &mut BTreeSet<&'a str>) -> bool {
    run_at_once(&unit.tokens).windows(4).filter(|w| w[2].is("(")).any(|call| {
        let is_called = |f: &&&Unit| {
            !call[0].is(".") && f.kind == Kind::Function && f.names.contains(&call[1].text)
        };
        call[1].is("Exit") && is_success(call[3])
            || (package.iter().filter(is_called))
                .any(|called| seen.insert(&called.key) && exits(called, package, seen))
    })
}

fn is_success(code: &Token) -> bool {
    code.is("0") || code.fits("ok *OK *Ok success *Success zero *Zero")
}

/// The tokens outside function literals, and inside those that are called on the spot.
fn run_at_once(tokens: &[Token]) -> Vec<&Token> {
    let next = |index: &usize| {
        let rest = tokens.get(*index..)?;
        let is_literal = *index > 0 && is_at(rest, 0, "func");
        let body = is_literal.then(|| outer(rest).find(|at| rest[*at].is("{"))).flatten();
        let end = body.map(|open| after(rest, open)).filter(|end| !is_at(rest, *end, "("));
        Some(index + end.unwrap_or(1))
    };
    std::iter::successors(Some(0), next).map_while(|index| tokens.get(index)).collect()
}
