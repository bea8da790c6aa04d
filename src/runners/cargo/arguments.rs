//! The arguments of `cargo test` and `cargo nextest run`, sorted by what steering does with them.

use std::process::Command;

use crate::runners::reader::scan::Scan;
use crate::runners::steering::wrapper::Call;
use crate::syntax::text::listed;

const PACKAGE_FLAGS: &str = "-p --package --exclude --workspace --all";

const TARGET_FLAGS: &str =
    "--lib --bin --bins --test --tests --example --examples --bench --benches --all-targets --doc";

const FILTERSET_FLAGS: &str = "-E --filterset --filter-expr";

/// These would stop the run at a failure, or hide the names of its tests.
const DROPPED: &str = "-q --quiet --fail-fast --ff --no-fail-fast --nff --max-fail --no-tests \
                       --status-level --final-status-level --nocapture --no-capture";

/// With these no tests run, or not the ones that cargo would build, or they are not named.
const UNSTEERED: &str = "-h --help --no-run --list --archive-file --binaries-metadata --partition \
                         --stress-count --stress-duration";

const WITH_VALUE: &str = "-p --package --exclude --bin --test --example --bench -F --features \
    --target --target-dir --manifest-path --lockfile-path --profile -j --jobs --color --config -Z \
    --message-format -E --filterset --filter-expr --max-fail --no-tests --status-level \
    --final-status-level";

const HARNESS_WITH_VALUE: &str = "--skip --test-threads --color --logfile --shuffle-seed -Z";

#[derive(Clone, Copy, PartialEq)]
pub enum Runner {
    CargoTest,
    Nextest,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flag {
    pub name: String,
    pub value: Option<String>,
}

impl Flag {
    pub fn new(name: &str, value: Option<&str>) -> Self {
        Self { name: name.to_owned(), value: value.map(str::to_owned) }
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.value)
    }
}

pub struct Arguments {
    pub runner: Runner,
    /// What stands before the subcommand, such as `+nightly`.
    leading: Vec<String>,
    pub packages: Vec<Flag>,
    pub targets: Vec<Flag>,
    pub filtersets: Vec<String>,
    /// All else before `--`, with the name of a test too.
    pub others: Vec<Flag>,
    /// What stands behind `--`.
    pub for_harness: Vec<String>,
    /// The user chooses tests by name behind `--`.
    filters_in_harness: bool,
}

impl Arguments {
    /// `None` if the call cannot be steered.
    pub fn parse(words: &[String]) -> Option<Self> {
        if words.iter().any(|word| listed(UNSTEERED, word.before("="))) {
            return None;
        }
        let start = words.iter().position(|word| !word.starts_with(['+', '-']))?;
        let (leading, rest) = words.split_at(start);
        let (runner, rest) = match rest {
            [test, rest @ ..] if listed("test t", test) => (Runner::CargoTest, rest),
            [nextest, run, rest @ ..] if nextest == "nextest" && listed("run r", run) => {
                (Runner::Nextest, rest)
            }
            _ => return None,
        };
        let mut parsed = Self {
            runner,
            leading: leading.iter().filter(|word| !listed(DROPPED, word)).cloned().collect(),
            packages: Vec::new(),
            targets: Vec::new(),
            filtersets: Vec::new(),
            others: Vec::new(),
            for_harness: Vec::new(),
            filters_in_harness: false,
        };
        let mut words = rest.iter().map(String::as_str);
        while let Some(word) = words.next().filter(|word| *word != "--") {
            let flag = read_flag(word, &mut words)?;
            match flag.name.as_str() {
                // For nextest this also makes the tests run one at a time.
                "--nocapture" | "--no-capture" if runner == Runner::Nextest => {
                    parsed.others.push(flag)
                }
                name if listed(DROPPED, name) => {}
                name if listed(PACKAGE_FLAGS, name) => parsed.packages.push(flag),
                name if listed(TARGET_FLAGS, name) => parsed.targets.push(flag),
                name if listed(FILTERSET_FLAGS, name) => parsed.filtersets.extend(flag.value),
                _ => parsed.others.push(flag),
            }
        }
        while let Some(word) = words.next() {
            if word.before("=") == "--format" {
                let format = word.strip_prefix("--format=").or_else(|| words.next())?;
                if !listed("terse pretty", format) {
                    return None;
                }
            } else if runner == Runner::Nextest || !listed(DROPPED, word) {
                parsed.filters_in_harness |= !word.starts_with('-') || word == "--exact";
                parsed.for_harness.push(word.to_owned());
                if listed(HARNESS_WITH_VALUE, word) {
                    parsed.for_harness.push(words.next()?.to_owned());
                }
            }
        }
        Some(parsed)
    }

    /// The real cargo, up to its subcommand.
    pub fn cargo(&self, call: &Call) -> Command {
        let mut command = call.command();
        command.args(&self.leading);
        command
    }

    /// As in `cargo test NAME`.
    pub fn names_a_test(&self) -> bool {
        self.others.iter().any(|flag| !flag.name.starts_with('-'))
    }

    pub fn filters_by_name(&self) -> bool {
        self.filters_in_harness || self.names_a_test()
    }
}

fn read_flag<'a>(word: &'a str, rest: &mut impl Iterator<Item = &'a str>) -> Option<Flag> {
    if listed(WITH_VALUE, word) {
        return Some(Flag::new(word, Some(rest.next()?)));
    }
    if let Some((name, value)) = word.split_once('=').filter(|(name, _)| listed(WITH_VALUE, name)) {
        return Some(Flag::new(name, Some(value)));
    }
    Some(match word.split_at_checked(2) {
        Some((name @ ("-p" | "-E"), value)) => Flag::new(name, Some(value)),
        _ => Flag::new(word, None),
    })
}
