#!/bin/sh
# Installs the loophook binary: from a release, with its checksum verified, or by building the
# checkout that holds this script. It writes one file, and only after that file has run.
set -eu

# release.sh fills this in, in the copy that it publishes.
published_at=''

usage() {
    cat <<'EOF'
Usage: install.sh [--from RELEASE | --source] [--to FOLDER]

  --from RELEASE  The URL or folder that holds a release's files  [env: LOOPHOOK_RELEASE]
  --source        Build the checkout that holds this script, with cargo
  --to FOLDER     Where the binary goes  [env: LOOPHOOK_BIN_DIR] [default: ~/.local/bin]

A release's copy of this script installs that release. A checkout's copy builds the checkout.
EOF
}

fail() {
    printf 'install.sh: %s\n' "$1" >&2
    exit "${2:-1}"
}

has() {
    command -v "$1" >/dev/null 2>&1
}

# Sets `target` to the build that runs on this machine.
find_target() {
    machine=$(uname -sm)
    case $machine in
        'Linux x86_64') target=x86_64-unknown-linux-musl ;;
        'Linux aarch64' | 'Linux arm64') target=aarch64-unknown-linux-musl ;;
        'Darwin x86_64') target=x86_64-apple-darwin ;;
        'Darwin arm64') target=aarch64-apple-darwin ;;
        MINGW* | MSYS* | CYGWIN*) fail "on Windows, run install.ps1 in PowerShell" ;;
        *) fail "no release is built for $machine: run install/install.sh --source in a checkout" ;;
    esac
}

# fetch NAME: copies one of the release's files to the scratch folder.
fetch() {
    address="${release%/}/$1"
    case $release in
        https://* | http://*)
            if has curl; then
                curl --fail --silent --show-error --location --retry 2 --connect-timeout 30 \
                    --proto-redir "=https,${release%%:*}" --output "$scratch/$1" "$address"
            elif has wget; then
                wget -q -T 30 -O "$scratch/$1" "$address"
            else
                fail "a download needs curl or wget: install one, or give --from a folder"
            fi
            ;;
        *) cp -- "$address" "$scratch/$1" ;;
    esac || fail "could not get $address: --from takes the URL or folder of a release's files"
}

sha256() {
    if has sha256sum; then
        sha256sum
    elif has shasum; then
        shasum -a 256
    else
        fail "verifying the archive needs sha256sum or shasum: install one"
    fi
}

# verify NAME: stops unless the file has the checksum that SHA256SUMS gives it.
verify() {
    expected=$(tr -d '\r' <"$scratch/SHA256SUMS" |
        awk -v name="$1" '$2 == name || $2 == "*" name { print tolower($1); exit }')
    [ -n "$expected" ] || fail "the SHA256SUMS of $release does not list $1, so it was not installed"
    actual=$(sha256 <"$scratch/$1")
    actual=${actual%% *}
    [ "$actual" = "$expected" ] ||
        fail "$1 is damaged or altered, so it was not installed: download it again
  expected SHA-256 $expected
  found            $actual"
}

download() {
    find_target
    archive="loophook-$target.tar.gz"
    fetch SHA256SUMS
    fetch "$archive"
    verify "$archive"
    mkdir "$scratch/bin"
    tar -xzf "$scratch/$archive" -C "$scratch/bin" loophook || fail "$archive holds no loophook"
}

build() {
    checkout="$(dirname -- "$0")/.."
    # Piped into a shell, the script has no folder, and the current one is anybody's project.
    if ! [ -f "$0" ] || ! grep -qs '^name = "loophook"' "$checkout/Cargo.toml"; then
        fail "this script is not in a checkout of loophook: give --from a release's URL or folder"
    fi
    has cargo || fail "a build needs cargo: install Rust, or give --from a release's URL or folder"
    # On the PATH, the scratch folder draws no advice from cargo about putting it there.
    PATH="$PATH:$scratch/bin" cargo install --locked --path "$checkout" --root "$scratch" ||
        fail "the build failed"
}

# A rename, because an agent's hook may be running the old binary at this moment.
put_in_place() {
    ! [ -d "$folder/loophook" ] || fail "$folder/loophook is a folder: choose another with --to"
    { mkdir -p "$folder" && staged=$(mktemp "$folder/.loophook.XXXXXX"); } ||
        fail "cannot write to $folder: choose another folder with --to"
    cp "$scratch/bin/loophook" "$staged"
    chmod 755 "$staged"
    version=$("$staged" --version </dev/null) ||
        fail "the binary does not run on this machine, so it was not installed"
    mv -f "$staged" "$folder/loophook"
}

report() {
    printf 'Installed %s as %s\n' "$version" "$folder/loophook"
    found=$(command -v loophook) || found=
    if [ -z "$found" ]; then
        printf 'Add %s to your PATH: the hooks call loophook by its name.\n' "$folder"
    elif ! cmp -s "$found" "$folder/loophook"; then
        printf 'Your PATH finds %s instead: remove it, or put %s first.\n' "$found" "$folder"
    fi
    echo 'Next: loophook demo'
}

main() {
    release=${LOOPHOOK_RELEASE:-$published_at}
    folder=${LOOPHOOK_BIN_DIR:-${HOME:+$HOME/.local/bin}}
    while [ $# -gt 0 ]; do
        option=$1
        shift
        case $option in
            --from=* | --to=*) set -- "${option%%=*}" "${option#*=}" "$@" ;;
            --from | --to)
                [ -n "${1:-}" ] || fail "$option needs a value: see --help" 2
                if [ "$option" = --from ]; then release=$1; else folder=$1; fi
                shift
                ;;
            --source) release= ;;
            -h | --help) usage && exit ;;
            *) fail "unknown option $option: see --help" 2 ;;
        esac
    done
    case $folder in
        '') fail "HOME is not set: give --to a folder" 2 ;;
        /*) ;;
        # No shell expands the tilde in `--to=~/bin`.
        \~ | \~/*) folder="$HOME${folder#?}" ;;
        *) folder="$PWD/$folder" ;;
    esac

    scratch=$(mktemp -d)
    staged=
    trap 'rm -rf "$scratch" ${staged:+"$staged"}' EXIT
    trap 'exit 1' HUP INT TERM
    if [ -n "$release" ]; then download; else build; fi
    put_in_place
    report
}

# Last, so that a script cut short on its way into a shell does nothing.
main "$@"
