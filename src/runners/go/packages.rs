//! The packages that a `go test` names, and which of their tests the orders choose.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::arguments::Arguments;
use crate::runners::reader::scan::Scan;
use crate::runners::steering::orders::Orders;
use crate::runners::steering::wrapper::Call;
use crate::sys::files;

pub struct GoPackage {
    pub import_path: String,
    files: Vec<GoTestFile>,
}

struct GoTestFile {
    path: PathBuf,
    tests: Vec<String>,
    /// It holds tests that a function in another file may run, as testify and Ginkgo have them.
    adds_to_a_suite: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Listed {
    import_path: String,
    dir: PathBuf,
    test_go_files: Vec<String>,
    x_test_go_files: Vec<String>,
}

/// `None` if go cannot list them. `go test` will then say why.
pub fn list(call: &Call, arguments: &Arguments) -> Option<BTreeMap<String, GoPackage>> {
    let mut command = call.command();
    command.args(["list", "-e", "-find", "-json"]).args(arguments.listing_flags());
    let output = command.args(&arguments.packages).output().ok()?;
    let mut packages = BTreeMap::new();
    for listed in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Listed>() {
        let Listed { import_path, dir, test_go_files, x_test_go_files } = listed.ok()?;
        let folder = files::canonical(dir).ok()?;
        let names = test_go_files.iter().chain(&x_test_go_files);
        let files = names.map(|name| GoTestFile::read(folder.join(name))).collect::<Option<_>>()?;
        packages.insert(import_path.clone(), GoPackage { import_path, files });
    }
    (output.status.success() && !packages.is_empty()).then_some(packages)
}

impl GoTestFile {
    fn read(path: PathBuf) -> Option<Self> {
        let text = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
        let functions = text.lines().filter_map(|line| line.strip_prefix("func "));
        let tests: Vec<_> = functions
            .map(|rest| rest.before("(").before("[").trim().to_owned())
            .filter(|name| name.starts_with_any(&["Test", "Example", "Fuzz"]) && name != "TestMain")
            .collect();
        let is_of_a_suite =
            |line: &str| line.fits("func ({}) Test{}") || line.fits("var _ = {}({}");
        let adds_to_a_suite = tests.is_empty() || text.lines().any(is_of_a_suite);
        Some(Self { path, tests, adds_to_a_suite })
    }
}

impl GoPackage {
    pub fn has_test_files(&self) -> bool {
        !self.files.is_empty()
    }

    pub fn tests(&self) -> impl Iterator<Item = &String> {
        self.files.iter().flat_map(|file| &file.tests)
    }

    pub fn file_of(&self, test: &str) -> Option<PathBuf> {
        let declares = |file: &&GoTestFile| file.tests.iter().any(|name| name == test.before("/"));
        self.files.iter().find(declares).map(|file| file.path.clone())
    }

    /// The top-level tests to run. `None` is all of them.
    pub fn chosen_tests(&self, orders: &Orders) -> Option<Vec<String>> {
        let chosen: Vec<_> = self.files.iter().filter(|file| orders.chooses(&file.path)).collect();
        let is_whole = orders.only.is_none() || chosen.iter().any(|file| file.adds_to_a_suite);
        let mut tests: Vec<_> = if is_whole {
            self.tests().cloned().collect()
        } else {
            chosen.iter().flat_map(|file| file.tests.clone()).collect()
        };
        tests.retain(|test| !self.is_left_out(test, orders));
        let is_all = tests.len() == self.tests().count() && (is_whole || !chosen.is_empty());
        if is_all { None } else { Some(tests) }
    }

    /// A test that is named for its failed subtests still runs, since it has others that pass.
    fn is_left_out(&self, test: &str, orders: &Orders) -> bool {
        let name = format!("{} {test}", self.import_path);
        let subtests = format!("{name}/");
        orders.leaves_out(&name) && !orders.without.iter().any(|other| other.starts_with(&subtests))
    }
}
