//! The dashboard: HTTP views of the journals and plans, on loopback.
//!
//! One thread watches the state folder and publishes a snapshot. Requests are answered from
//! that, and the page asks again whenever the event stream says that there is a new one.

mod actions;
mod detail;
mod diffs;
mod dismissed;
mod gate;
mod glance;
mod index;
pub mod instance;
mod logs;
mod markdown;
mod overview;
mod routes;
mod stale;
mod standing;
mod timeline;
mod watcher;

use anyhow::Result;

use crate::sys::process;
use instance::Claim;

/// Serves until the process is ended, or its record is deleted with the state folder.
pub fn serve(claim: Claim) -> Result<()> {
    let Claim { listener, record, .. } = &claim;
    let snapshots = watcher::start();
    let router = routes::router(snapshots, gate::Gate::new(&record.token));
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener.try_clone()?)?;
        tokio::spawn(axum::serve(listener, router).into_future());
        // Once an approval has run a check, signals are caught.
        while instance::is_recorded() && !process::interrupted() {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
        Ok(())
    })
}
