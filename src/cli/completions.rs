//! `loophook completions`.

use std::process::ExitCode;

use anyhow::Result;

use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut grammar: clap::Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, "loophook", &mut script);
    console::say(String::from_utf8(script)?.trim_end());
    Ok(ExitCode::SUCCESS)
}
