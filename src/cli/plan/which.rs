//! The arguments that say which repositories a `plan` command means.

use std::path::Path;

use anyhow::{Result, bail};

use crate::plans::repos;
use crate::plans::state::{Plan, Trust};
use crate::sys::git::Repository;

#[derive(clap::Args)]
pub struct Which {
    /// A repository, by name or path
    #[arg(value_name = "REPO")]
    repos: Vec<String>,
    /// The same, as the other `plan` commands take it
    #[arg(long)]
    repo: Vec<String>,
}

impl Which {
    pub fn named(&self) -> impl Iterator<Item = &String> {
        self.repos.iter().chain(&self.repo)
    }

    /// The named repositories, or all.
    pub fn plans(&self) -> Result<Vec<Plan>> {
        let named = self.named().map(|repo| repos::find(repo)).collect::<Result<Vec<_>>>()?;
        let plans = if named.is_empty() { Plan::all()? } else { named };
        if plans.is_empty() {
            bail!("no repository is registered; run `loophook plan discover --root DIR`");
        }
        Ok(plans)
    }

    /// Registers the repositories named by path or, with no names, the one that we are in, if
    /// it has a plan file or there is no other.
    pub fn register(&self) -> Result<()> {
        let top = |path: &str| Repository::find(Path::new(path)).map(|repository| repository.top);
        let unknown = self.named().filter(|repo| repos::find(repo).is_err());
        let mut roots: Vec<_> = unknown.filter_map(|path| top(path)).collect();
        if self.named().next().is_none() {
            let is_first = Plan::files()?.is_empty();
            let has_plan = |root: &Path| {
                repos::documents(root)
                    .is_ok_and(|all| all.iter().any(|source| repos::is_plan(&source.path)))
            };
            roots.extend(top(".").filter(|root| is_first || has_plan(root)));
        }
        repos::register(&roots, |_| Trust::Own).map(drop)
    }
}
