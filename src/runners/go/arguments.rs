//! The arguments of `go test`, sorted by what steering does with them.

use regex::Regex;

use crate::runners::reader::scan::Scan;
use crate::syntax::text::listed;

const SWITCHES: &str = "a artifacts asan benchmem buildvcs cover failfast fullpath json linkshared \
                        modcacherw msan race short trimpath v work x";

const WITH_VALUE: &str = "asmflags bench benchtime blockprofile blockprofilerate buildmode compiler \
    count covermode coverpkg coverprofile cpu cpuprofile exec fuzzminimizetime fuzztime gccgoflags \
    gcflags installsuffix ldflags memprofile memprofilerate mod modfile mutexprofile \
    mutexprofilefraction o outputdir overlay p parallel pgo pkgdir run shuffle skip tags timeout \
    toolexec trace vet";

/// These decide which files belong to a package.
const FOR_LISTING: &str = "asan mod modfile msan overlay race tags";

/// With these `go test` runs no tests, or runs them elsewhere.
const UNSTEERED: &str = "C c fuzz h help i list n";

#[derive(Default)]
pub struct Arguments {
    /// Each of go's own flags as one word, but for `-run`.
    pub flags: Vec<String>,
    pub packages: Vec<String>,
    /// What go does not know, and hands to the test binary.
    pub for_tests: Vec<String>,
    /// The part of `-run` that chooses among the top-level tests.
    top_level: Option<Regex>,
    /// The rest of `-run`, from its first slash on.
    subtests: String,
}

impl Arguments {
    /// `None` if the call cannot be steered.
    pub fn parse(words: &[String]) -> Option<Self> {
        let (_, words) = words.split_first().filter(|(subcommand, _)| *subcommand == "test")?;
        let mut parsed = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if matches!(word.as_str(), "-args" | "--args" | "--") {
                parsed.for_tests.extend([word].into_iter().chain(&mut words).cloned());
            } else if !word.starts_with('-') && parsed.for_tests.is_empty() {
                parsed.packages.push(word.clone());
            } else if !word.starts_with('-') {
                parsed.for_tests.push(word.clone());
            } else if listed(UNSTEERED, name(word)) {
                return None;
            } else if listed(SWITCHES, name(word)) {
                parsed.flags.push(word.clone());
            } else if listed(WITH_VALUE, name(word)) {
                let value = match word.split_once('=') {
                    Some((_, value)) => value,
                    None => words.next()?,
                };
                match name(word) {
                    "run" => parsed.set_pattern(value)?,
                    name => parsed.flags.push(format!("-{name}={value}")),
                }
            } else {
                parsed.for_tests.push(word.clone());
            }
        }
        let names_files = parsed.packages.iter().any(|package| package.ends_with(".go"));
        let hides_pattern = parsed.for_tests.iter().any(|word| word.starts_with("-test.run"));
        (!names_files && !hides_pattern).then_some(parsed)
    }

    fn set_pattern(&mut self, pattern: &str) -> Option<()> {
        let (top_level, subtests) = pattern.split_at(pattern.before("/").len());
        // In `A/x|B/y` each alternative has levels of its own.
        if !subtests.is_empty() && pattern.contains('|') {
            return None;
        }
        self.top_level = Some(Regex::new(top_level).ok()?);
        self.subtests = subtests.to_owned();
        Some(())
    }

    /// Whether the user's own `-run` lets this top-level test run.
    pub fn selects(&self, test: &str) -> bool {
        self.top_level.as_ref().is_none_or(|pattern| pattern.is_match(test))
    }

    /// The flag that runs these top-level tests, or else all that the user has asked for.
    pub fn run_flag(&self, tests: Option<&[String]>) -> String {
        let top_level = match tests {
            Some(tests) => format!("^({})$", tests.join("|")),
            None => self.top_level.as_ref().map(Regex::to_string).unwrap_or_default(),
        };
        format!("-run={top_level}{}", self.subtests)
    }

    pub fn has_flag(&self, wanted: &str) -> bool {
        self.flags.iter().any(|flag| name(flag) == wanted)
    }

    pub fn listing_flags(&self) -> impl Iterator<Item = &String> {
        self.flags.iter().filter(|flag| listed(FOR_LISTING, name(flag)))
    }
}

fn name(flag: &str) -> &str {
    flag.before("=").trim_start_matches('-').trim_start_matches("test.")
}
