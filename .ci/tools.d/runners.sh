#!/usr/bin/env bash
# The test runners and linters that the guard's tests cheat against.
set -euo pipefail

tools=${LOOPHOOK_TOOLS:-/tmp/loophook-tools}
here=$tools/runners
mkdir -p "$tools/bin" "$here"

# once NAME COMMAND...: runs the command unless this very command has already succeeded.
once() {
    local stamp=$here/$1.done
    shift
    [[ -f $stamp && $(<"$stamp") == "$*" ]] && return
    "$@"
    echo "$*" >"$stamp"
}

python_tools() {
    python3 -m venv "$here/python"
    "$here/python/bin/pip" install --quiet --disable-pip-version-check "$@"
}

debian() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

once python python_tools pytest==8.3.5 pytest-cov==6.1.1 ruff==0.11.13 black==25.1.0
once node npm install --silent --no-audit --no-fund --no-package-lock --prefix "$here/node" \
    jest@29.7.0 eslint@9.28.0 prettier@3.5.3
debian cmake golang-go rake ruby ruby-rspec default-jdk-headless junit4 strace

for tool in python/bin/{pytest,ruff,black} node/node_modules/.bin/{jest,eslint,prettier}; do
    ln -sf "$here/$tool" "$tools/bin/"
done
