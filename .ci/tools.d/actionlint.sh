#!/usr/bin/env bash
# The linter for GitHub Actions workflows: ours, and those that loophook writes.
set -euo pipefail

packages=(actionlint=1.7.12)
prefix="$LOOPHOOK_TOOLS/actionlint"

if [[ $(cat "$prefix/installed" 2>/dev/null) != "${packages[*]}" ]]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${packages[@]}"
    echo "${packages[*]}" >"$prefix/installed"
fi

ln -sfn "$prefix/bin/actionlint" "$LOOPHOOK_TOOLS/bin/actionlint"
