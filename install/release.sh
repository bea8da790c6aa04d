#!/usr/bin/env bash
# Makes the files of a release: an archive for each target, the install scripts with the
# release's address filled in, and SHA256SUMS.
#
#   release.sh URL BINARIES OUT
#
# URL is where the files will be. BINARIES holds TARGET/loophook, or TARGET/loophook.exe, for
# each target. OUT is a new folder.
set -euo pipefail
shopt -s nullglob

fail() {
    echo "release.sh: $1" >&2
    exit "${2:-1}"
}

(($# == 3)) || fail "usage: release.sh URL BINARIES OUT" 2
url=$1
binaries=("$2"/*/loophook{,.exe})
root=$(dirname "$0")/..

# The address goes between quotes in two languages, and through sed.
[[ $url =~ ^https?://[A-Za-z0-9._~:/%+@-]+$ ]] || fail "$url is not a plain http or https URL" 2
((${#binaries[@]})) || fail "$2 holds no TARGET/loophook"
mkdir "$3"
out=$(realpath "$3")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
papers=(LICENSE-APACHE LICENSE-MIT)
cp "${papers[@]/#/$root/}" "$scratch"

for binary in "${binaries[@]}"; do
    name=$(basename "$binary")
    archive="$out/loophook-$(basename "$(dirname "$binary")")"
    # A workflow's artifacts lose their mode.
    install -m 755 "$binary" "$scratch"
    if [[ $name == *.exe ]]; then
        (cd "$scratch" && zip --quiet "$archive.zip" "$name" "${papers[@]}")
    else
        tar -czf "$archive.tar.gz" --owner=0 --group=0 -C "$scratch" "$name" "${papers[@]}"
    fi
done

for script in install.sh install.ps1; do
    sed -E "s|(published_at ?= ?)''|\1'$url'|" "$root/install/$script" >"$out/$script"
    grep -qF "'$url'" "$out/$script" || fail "$script has no published_at to fill in"
done

cd "$out"
sha256sum -- * >"$scratch/SHA256SUMS"
mv "$scratch/SHA256SUMS" .
