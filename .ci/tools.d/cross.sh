#!/usr/bin/env bash
# A Rust toolchain with the standard libraries of Windows and macOS, for .ci/cross. It stays
# out of bin/, so that no test takes it for the machine's own.
set -euo pipefail

bash "$(dirname "$0")/../conda" cross \
    rust{,-std-x86_64-pc-windows-msvc,-std-aarch64-apple-darwin}=1.96.0
