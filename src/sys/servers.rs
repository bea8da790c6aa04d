//! The servers that run a checkout's own code, such as a development server.
//!
//! Tests may reuse such a server, as Playwright does, and then say nothing about the files that
//! they were started on. Servers are found through `/proc`, so there are none on other systems.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The programs that run a project's code. A database that was started in the project is not one.
const RUNTIMES: [&str; 9] =
    ["node", "bun", "deno", "python", "ruby", "php", "java", "dotnet", "beam"];

pub struct Server {
    pub port: u16,
    /// Its working directory.
    pub folder: PathBuf,
}

/// The TCP ports on which something listens, by the name that their sockets have in `/proc/ID/fd`.
pub fn listening_sockets() -> BTreeMap<PathBuf, u16> {
    const LISTENING: &str = "0A";
    let mut sockets = BTreeMap::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        for line in std::fs::read_to_string(table).unwrap_or_default().lines() {
            let columns: Vec<_> = line.split_whitespace().collect();
            if let [_number, local, _remote, LISTENING, _, _, _, _, _, inode, ..] = columns[..]
                && let Some((_, port)) = local.rsplit_once(':')
                && let Ok(port) = u16::from_str_radix(port, 16)
            {
                sockets.insert(format!("socket:[{inode}]").into(), port);
            }
        }
    }
    sockets
}

/// The servers that were started in one of these folders.
pub fn started_in(checkouts: &[PathBuf]) -> Vec<Server> {
    let sockets = listening_sockets();
    if sockets.is_empty() {
        return Vec::new();
    }
    let mut servers = Vec::new();
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let link = |name: &str| std::fs::read_link(process.path().join(name));
        let (Ok(folder), Ok(program)) = (link("cwd"), link("exe")) else { continue };
        let Some(checkout) = checkouts.iter().find(|top| folder.starts_with(top)) else { continue };
        if !runs_code_of(checkout, &program) {
            continue;
        }
        for file in std::fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten() {
            if let Some(port) = file.path().read_link().ok().and_then(|name| sockets.get(&name)) {
                servers.push(Server { port: *port, folder: folder.clone() });
            }
        }
    }
    servers
}

fn runs_code_of(checkout: &Path, program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    // Of `python3.12`, this leaves `python`.
    let name = name.split(|letter: char| !letter.is_ascii_alphabetic()).next().unwrap_or_default();
    // `go run` builds into a temporary folder.
    RUNTIMES.contains(&name)
        || program.starts_with(checkout)
        || program.to_string_lossy().contains("/go-build")
}
