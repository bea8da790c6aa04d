//! Steering the test runners that a check starts in a copy, whatever starts them.
//!
//! A check may reach its runner through `make`, `npm`, `tox` or a script, and none of those is
//! parsed. Each runner is reached through its environment or a wrapper on the `PATH` instead. It
//! reads the [`Orders`] from a folder, and writes there what became of every test.
//!
//! A steered runner goes on after a failure. If it has run to its end it exits with 0, whatever its
//! tests did, so that the next suite of a recipe gets its turn. So a steered check that fails has
//! failed for some other reason: a build, a linter, a crash or a runner that we cannot steer.

pub mod hook;
pub mod orders;
pub mod report;
#[cfg(test)]
pub mod testing;
pub mod wrapper;

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::sys::files;
use hook::{Hook, Variables};
use orders::Orders;
use report::Report;

/// Names the folder to the runners.
pub const FOLDER_VARIABLE: &str = "LOOPHOOK_STEERING";

const ORDERS_FILE: &str = "orders.json";
const REPORTS_FOLDER: &str = "reports";

pub struct Steering {
    folder: PathBuf,
}

impl Steering {
    /// Writes the hooks into `folder`, and changes `env` so that the runners find them. `env` holds
    /// the variables that a check gets beyond those of this process.
    pub fn install(folder: &Path, hooks: &[Hook], env: &mut Variables) -> Result<Self> {
        fs_err::create_dir_all(folder)?;
        for hook in hooks {
            hook(folder, env)?;
        }
        env.set(FOLDER_VARIABLE, folder);
        Ok(Self { folder: folder.to_owned() })
    }

    /// Sets the orders for the next check, and forgets what the last one reported.
    pub fn give(&self, orders: &Orders) -> Result<()> {
        let reports = self.folder.join(REPORTS_FOLDER);
        files::remove(&reports)?;
        fs_err::create_dir(reports)?;
        Ok(fs_err::write(self.folder.join(ORDERS_FILE), serde_json::to_vec(orders)?)?)
    }

    /// `None` if no runner has taken the orders.
    pub fn report(&self, root: &Path) -> Result<Option<Report>> {
        Report::read(&self.folder.join(REPORTS_FOLDER), root)
    }
}
