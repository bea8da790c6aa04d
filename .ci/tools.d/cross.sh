#!/usr/bin/env bash
# A Rust toolchain with the standard libraries of Windows and macOS, for .ci/cross. It stays
# out of bin/, so that no test takes it for the machine's own.
set -euo pipefail

version=1.96.0
packages=(rust{,-std-x86_64-pc-windows-msvc,-std-aarch64-apple-darwin}"=$version")
prefix="$LOOPHOOK_TOOLS/cross"

if [[ $(cat "$prefix/installed" 2>/dev/null) != "${packages[*]}" ]]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${packages[@]}"
    echo "${packages[*]}" >"$prefix/installed"
fi
