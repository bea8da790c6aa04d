#!/usr/bin/env bash
# The GitHub CLI, which `loophook ci` calls. The tests point it at a socket of their own.
set -euo pipefail

prefix="$LOOPHOOK_TOOLS/gh"

if [[ ! -x $prefix/usr/bin/gh ]]; then
    mkdir -p "$prefix"
    apt-get update -qq
    (cd "$prefix" && apt-get download -qq gh && dpkg --extract gh_*.deb . && rm gh_*.deb)
fi
ln -sfn "$prefix/usr/bin/gh" "$LOOPHOOK_TOOLS/bin/gh"
