//! The versions of other programs.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::process::{Tree, keep_first};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub [u32; 3]);

impl Version {
    /// The first three numbers with dots between them.
    pub fn within(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self([numbers.next()??, numbers.next()??, numbers.next()??]))
        })
    }

    /// A complaint, if the program says that it is older than this.
    pub fn demand_of(self, program: &Path) -> Option<String> {
        let (mut command, mut said) = (Command::new(program), Vec::new());
        command.arg("--version").stdin(Stdio::null());
        let keep = keep_first(200, &mut said);
        Tree::spawn(command).ok()?.wait(PATIENCE, keep, || false).ok()?;
        let found = Self::within(&String::from_utf8_lossy(&said)).filter(|found| *found < self)?;
        let name = program.display();
        Some(format!("{name} is version {found}, and loophook needs {self} or later; upgrade it"))
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [major, minor, patch] = self.0;
        write!(f, "{major}.{minor}.{patch}")
    }
}
