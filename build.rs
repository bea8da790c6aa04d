//! Makes a plain `cargo install` on Linux start about as fast as a static build.
//!
//! The hook starts on every stop and tool call, and most of an unarmed call went to the dynamic
//! loader: opening libgcc_s, and relocating the tables of crates that the hook never uses.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name: &str, value: &str| {
        std::env::var(name).is_ok_and(|set| set.split(',').any(|v| v == value))
    };
    let is_glibc = is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu");
    if is_glibc && is("PROFILE", "release") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        match is("CARGO_CFG_TARGET_FEATURE", "crt-static") {
            true => println!("cargo::rustc-link-arg-bins=-static"),
            false => println!("cargo::rustc-link-lib=static:-bundle=gcc_eh"),
        }
    }
}
