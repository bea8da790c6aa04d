//! How a runner is made to take orders.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::Result;

/// Writes into the folder what one family of runners needs, and sets the variables that load it.
pub type Hook = fn(&Path, &mut Variables) -> Result<()>;

/// The variables that a check gets beyond those of this process.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<String, OsString>);

impl Variables {
    /// The value that the check would see. It is empty if the variable is not set.
    pub fn get(&self, name: &str) -> OsString {
        self.0.get(name).cloned().or_else(|| std::env::var_os(name)).unwrap_or_default()
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.0.insert(name.to_owned(), value.as_ref().to_owned());
    }

    /// Adds words to a variable such as `NODE_OPTIONS`.
    pub fn add_options(&mut self, name: &str, options: &str) {
        let mut value = self.get(name);
        if !value.is_empty() {
            value.push(" ");
        }
        value.push(options);
        self.set(name, value);
    }

    /// Puts a folder at the front of a variable such as `PATH`.
    pub fn add_folder(&mut self, name: &str, folder: &Path) -> Result<()> {
        let old = self.get(name);
        let others = std::env::split_paths(&old).filter(|other| !other.as_os_str().is_empty());
        self.set(name, std::env::join_paths([folder.to_owned()].into_iter().chain(others))?);
        Ok(())
    }
}
