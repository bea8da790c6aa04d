//! `install.sh` and `install.ps1`, on releases that `release.sh` packs.
//!
//! Most binaries here are scripts that name their target, which shows the build that was chosen.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use crate::support::{Output, Sandbox, binary, installed};

const WINDOWS: &str = "x86_64-pc-windows-msvc";

/// What `uname -sm` prints, and the build for that machine.
const MACHINES: [(&str, &str); 4] = [
    ("Linux x86_64", "x86_64-unknown-linux-musl"),
    ("Linux aarch64", "aarch64-unknown-linux-musl"),
    ("Darwin x86_64", "x86_64-apple-darwin"),
    ("Darwin arm64", "aarch64-apple-darwin"),
];

/// The cases that both installers must handle alike take one of these.
struct Installer {
    script: &'static str,
    interpreter: &'static str,
    /// `--from`, `--to` and `--source`.
    flags: [&'static str; 3],
    /// How the published script is run straight from `$URL`.
    piped: &'static str,
    target: &'static str,
    binary: &'static str,
}

const SH: Installer = Installer {
    script: "install.sh",
    interpreter: "sh",
    flags: ["--from", "--to", "--source"],
    piped: r#"curl -fsSL "$URL/install.sh" | sh"#,
    target: MACHINES[0].1,
    binary: "loophook",
};

const POWERSHELL: Installer = Installer {
    script: "install.ps1",
    interpreter: "pwsh -NoProfile -NonInteractive -File",
    flags: ["-From", "-To", "-Source"],
    piped: r#"pwsh -NoProfile -NonInteractive -Command "irm $URL/install.ps1 | iex""#,
    target: WINDOWS,
    binary: "loophook.exe",
};

/// A machine without loophook. Its current folder is a small checkout, with an awkward name.
struct Machine {
    sandbox: Sandbox,
    installer: Installer,
}

impl Machine {
    fn new(installer: Installer) -> Self {
        let mut sandbox = Sandbox::without_git("it's a [checkout]");
        std::fs::remove_file(sandbox.bin.join("loophook")).unwrap();
        sandbox.set_env("CHECKOUT", env!("CARGO_MANIFEST_DIR"));
        sandbox.sh(r#"cp -R "$CHECKOUT"/install "$CHECKOUT"/LICENSE-* ."#).ok();
        if installer.target == WINDOWS {
            installed("pwsh");
            sandbox.use_tools();
            sandbox.set_env("POWERSHELL_TELEMETRY_OPTOUT", 1);
            sandbox.set_env("DOTNET_EnableDiagnostics", 0);
        }
        let machine = Self { sandbox, installer };
        machine.claim_to_be(MACHINES[0].0);
        machine.build(machine.installer.target, "echo loophook 1.0.0");
        machine
    }

    fn claim_to_be(&self, name: &str) {
        self.sandbox.write(self.sandbox.bin.join("uname"), format!("#!/bin/sh\necho {name}\n"));
    }

    fn build(&self, target: &str, script: &str) {
        let path = format!("binaries/{target}/{}", self.installer.binary);
        self.sandbox.write(path, format!("#!/bin/sh\n{script}\n"));
    }

    /// Packs the binaries into the folder `a release`.
    fn release(&self, url: &str) {
        let pack = format!("rm -rf 'a release' && install/release.sh {url} binaries 'a release'");
        self.sandbox.sh(&pack).ok();
    }

    /// Runs the copy of the installer that is in the folder.
    fn run(&self, folder: &str, arguments: &str) -> Output {
        let Installer { interpreter, script, .. } = self.installer;
        let output = self.sandbox.sh(&format!("{interpreter} '{folder}/{script}' {arguments}"));
        let litter = self.sandbox.sh("find $TMPDIR -mindepth 1 -type d").ok().stdout;
        assert_eq!(litter, "", "{output:#?}");
        // PowerShell colours an error, and wraps it behind a margin.
        let margins = regex::Regex::new(r"(\x1b\[[0-9;]*m|[\s|])+").unwrap();
        Output { stderr: margins.replace_all(&output.stderr, " ").into_owned(), ..output }
    }

    /// Installs `a release` into `my [bin]`.
    fn install(&self) -> Output {
        let [from, to, _] = self.installer.flags;
        self.run("install", &format!("{from} 'a release/' {to} 'my [bin]'"))
    }

    /// Asserts that the folder holds the binary and nothing else.
    #[track_caller]
    fn has(&self, folder: &str, version: &str) {
        let binary = self.installer.binary;
        let found = self.sandbox.sh(&format!("cd {folder} && ls -A && ./{binary} --version")).ok();
        assert_eq!(found.stdout, format!("{binary}\n{version}\n"));
    }

    /// Serves `a release` on loopback. As on GitHub, a download is redirected.
    fn serve(&self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/download", listener.local_addr().unwrap());
        let folder = self.sandbox.project.join("a release");
        std::thread::spawn(move || listener.incoming().flatten().for_each(|s| answer(s, &folder)));
        self.release(&url);
        url
    }
}

fn answer(mut stream: TcpStream, folder: &Path) {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = request[0].split(' ').nth(1).unwrap();
    let (status, body) = match path.strip_prefix("/download") {
        Some(file) => (format!("302 Found\r\nLocation: {file}"), Vec::new()),
        None => match std::fs::read(folder.join(&path[1..])) {
            Ok(body) => ("200 OK".into(), body),
            Err(_) => ("404 Not Found".into(), b"Not Found".into()),
        },
    };
    let length = body.len();
    write!(stream, "HTTP/1.0 {status}\r\nContent-Length: {length}\r\n\r\n").unwrap();
    stream.write_all(&body).unwrap();
}

const NOWHERE: &str = "https://releases.invalid/v1";

fn installs_and_upgrades(installer: Installer) {
    let machine = Machine::new(installer);
    machine.release(NOWHERE);
    machine.install().ok().says("Installed loophook 1.0.0").says("my [bin] to your PATH");
    machine.has("'my [bin]'", "loophook 1.0.0");

    machine.build(machine.installer.target, "echo loophook 2.0.0");
    machine.release(NOWHERE);
    // As a Windows tool writes it: capitals, a star for a binary file, CRLF.
    let sums = machine.sandbox.read("a release/SHA256SUMS");
    let resaved =
        sums.lines().map(|line| format!("{} *{}\r\n", line[..64].to_uppercase(), &line[66..]));
    machine.sandbox.write("a release/SHA256SUMS", resaved.collect::<String>());
    machine.install().ok();
    machine.has("'my [bin]'", "loophook 2.0.0");
}

fn a_bad_release_changes_nothing(installer: Installer) {
    let machine = Machine::new(installer);
    machine.release(NOWHERE);
    machine.install().ok();

    machine.build(machine.installer.target, "echo loophook 2.0.0");
    for (damage, complaint) in [
        ("echo >> loophook-*", "is damaged or altered"),
        ("sed -i /loophook-/d SHA256SUMS", "does not list loophook-x86_64"),
        ("rm SHA256SUMS", "could not get a release/SHA256SUMS"),
        ("rm loophook-*", "could not get a release/loophook-x86_64"),
    ] {
        machine.release(NOWHERE);
        machine.sandbox.sh(&format!("cd 'a release' && {damage}")).ok();
        machine.install().exits(1).says(complaint);
        machine.has("'my [bin]'", "loophook 1.0.0");
    }

    machine.build(machine.installer.target, "exit 126");
    machine.release(NOWHERE);
    machine.install().exits(1).says("does not run on this machine");
    machine.has("'my [bin]'", "loophook 1.0.0");
}

fn a_published_copy_downloads_its_own_release(installer: Installer) {
    let mut machine = Machine::new(installer);
    let url = machine.serve();
    machine.sandbox.set_env("URL", &url);
    machine.sandbox.sh(machine.installer.piped).ok();
    machine.has("~/.local/bin", "loophook 1.0.0");

    machine.sandbox.sh("rm 'a release'/loophook-*").ok();
    machine.run("a release", "").exits(1).says(&format!("could not get {url}/loophook-x86_64"));
}

fn a_checkout_builds_itself(installer: Installer) {
    let mut machine = Machine::new(installer);
    let [_, to, source] = machine.installer.flags;
    machine.run("install", "").exits(1).says("not in a checkout of loophook");

    let sandbox = &mut machine.sandbox;
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    sandbox.set_env("PATH", format!("{}:{toolchain}", sandbox.env["PATH"]));
    sandbox.write("Cargo.toml", "[package]\nname = \"loophook\"\nedition = \"2024\"\n");
    sandbox.write("src/main.rs", "fn main() { println!(\"loophook from source\") }");
    sandbox.sh("cargo generate-lockfile --offline").ok();
    machine.run("install", &format!("{to} built")).ok();
    machine.has("built", "loophook from source");

    machine.sandbox.set_env("LOOPHOOK_RELEASE", "missing");
    machine.run("install", "").exits(1).says("could not get missing/SHA256SUMS");
    machine.sandbox.write("src/main.rs", "fn main() {");
    machine.run("install", source).exits(1).says("the build failed");
}

mod sh {
    use super::{MACHINES, Machine, NOWHERE, SH, binary};

    #[test]
    fn installs_and_upgrades() {
        super::installs_and_upgrades(SH);
    }

    #[test]
    fn a_bad_release_changes_nothing() {
        super::a_bad_release_changes_nothing(SH);
    }

    #[test]
    #[ignore = "needs curl"]
    fn a_published_copy_downloads_its_own_release() {
        super::a_published_copy_downloads_its_own_release(SH);
    }

    #[test]
    fn a_checkout_builds_itself() {
        super::a_checkout_builds_itself(SH);
    }

    #[test]
    fn each_machine_gets_its_own_build() {
        let machine = Machine::new(SH);
        for (_, target) in MACHINES {
            machine.build(target, &format!("echo {target}"));
        }
        machine.release(NOWHERE);
        for (name, target) in MACHINES {
            machine.claim_to_be(name);
            machine.install().ok();
            machine.has("'my [bin]'", target);
        }
        for (name, remedy) in [("FreeBSD amd64", "--source"), ("MINGW64_NT x86_64", "install.ps1")]
        {
            machine.claim_to_be(name);
            machine.install().exits(1).says(remedy);
        }
    }

    #[test]
    fn the_real_binary_is_replaced_while_a_hook_runs_it() {
        let machine = Machine::new(SH);
        let sandbox = &machine.sandbox;
        std::fs::copy(binary(), sandbox.project.join(format!("binaries/{}/loophook", SH.target)))
            .unwrap();
        machine.release(NOWHERE);
        machine.install().ok();
        // The subshell holds the hook's input open until the second install is over.
        let install = "sh install/install.sh --from 'a release' --to 'my [bin]'";
        let both = format!("set -o pipefail; ({install} >&2; exit $?) | 'my [bin]/loophook' hook");
        sandbox.sh(&both).ok();
        machine.has("'my [bin]'", concat!("loophook ", env!("CARGO_PKG_VERSION")));
    }

    #[test]
    #[ignore = "needs wget and shasum"]
    fn wget_and_shasum_stand_in_for_curl_and_sha256sum() {
        let machine = Machine::new(SH);
        machine.serve();
        let tools = "awk chmod cp gzip mkdir mktemp mv rm sh shasum tar tr wget";
        let link = format!("for tool in {tools}; do ln -s $(command -v $tool) ../bin; done");
        machine.sandbox.sh(&format!("{link}; PATH=$PWD/../bin sh 'a release/install.sh'")).ok();
        machine.has("~/.local/bin", "loophook 1.0.0");
    }

    #[test]
    fn it_says_whether_the_path_finds_the_new_binary() {
        let mut machine = Machine::new(SH);
        machine.release(NOWHERE);
        machine.sandbox.set_env("LOOPHOOK_RELEASE", "a release");
        machine.sandbox.set_env("LOOPHOOK_BIN_DIR", "../bin");
        machine.run("install", "").ok().never_says("PATH");

        machine.build(SH.target, "echo loophook 2.0.0");
        machine.release(NOWHERE);
        machine.run("install", "--to=~/tools").ok().says("/bin/loophook instead");
        machine.has("~/tools", "loophook 2.0.0");
    }

    #[test]
    fn wrong_usage_names_the_remedy() {
        let machine = Machine::new(SH);
        machine.release(NOWHERE);
        machine.run("install", "--help").ok().says("--from RELEASE");
        machine.run("install", "--form x").exits(2).says("unknown option --form");
        machine.run("install", "--to").exits(2).says("--to needs a value");
        machine.run("install", "--from 'a release' --to LICENSE-MIT").exits(1).says("cannot write");
    }
}

mod powershell {
    use super::POWERSHELL;

    #[test]
    #[ignore = "needs PowerShell"]
    fn installs_and_upgrades() {
        super::installs_and_upgrades(POWERSHELL);
    }

    #[test]
    #[ignore = "needs PowerShell"]
    fn a_bad_release_changes_nothing() {
        super::a_bad_release_changes_nothing(POWERSHELL);
    }

    #[test]
    #[ignore = "needs PowerShell"]
    fn a_published_copy_downloads_its_own_release() {
        super::a_published_copy_downloads_its_own_release(POWERSHELL);
    }

    #[test]
    #[ignore = "needs PowerShell"]
    fn a_checkout_builds_itself() {
        super::a_checkout_builds_itself(POWERSHELL);
    }
}

#[test]
fn a_release_holds_the_licences_and_sums_every_file() {
    let machine = Machine::new(SH);
    machine.release(NOWHERE);
    let listing = machine.sandbox.sh("cd 'a release' && sha256sum -c SHA256SUMS && tar -tf *.gz");
    let archive = format!("loophook-{}.tar.gz", SH.target);
    assert_eq!(
        listing.ok().stdout,
        format!(
            "install.ps1: OK\ninstall.sh: OK\n{archive}: OK\nloophook\nLICENSE-APACHE\nLICENSE-MIT\n"
        )
    );
}

#[test]
fn a_release_needs_a_plain_address_and_a_binary() {
    let sandbox = Machine::new(SH).sandbox;
    sandbox.sh("install/release.sh \"https://releases.invalid/it's\" binaries out").exits(2);
    sandbox.sh(&format!("install/release.sh {NOWHERE} install out")).exits(1).says("holds no");
    assert!(!sandbox.exists("out"));
}

#[test]
fn the_workflow_builds_what_the_installers_ask_for() {
    let workflow = include_str!("../../.github/workflows/release.yml");
    for target in MACHINES.map(|(_, target)| target).into_iter().chain([WINDOWS]) {
        assert!(workflow.contains(&format!("target: {target},")), "{target}");
    }
}

#[test]
fn a_windows_checkout_changes_no_line_end() {
    let sandbox = Sandbox::new();
    let files = [
        ("skill-templates/steps.md", "a\nb\n"),
        ("install/install.sh", "a\nb\n"),
        ("tests/fixtures/unix.txt", "a\nb\n"),
        ("tests/fixtures/output/windows.txt", "a\r\nb\r\n"),
    ];
    sandbox.write(".gitattributes", include_str!("../../.gitattributes"));
    for (path, text) in files {
        sandbox.write(path, text);
    }
    sandbox.commit();
    sandbox.sh("git clone -q -c core.autocrlf=true . clone").ok();
    for (path, text) in files {
        assert_eq!(sandbox.read(format!("clone/{path}")), text, "{path}");
    }
}
