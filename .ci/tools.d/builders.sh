#!/usr/bin/env bash
# The installers and build systems whose products a copy of a project must re-point.
set -euo pipefail

here=${LOOPHOOK_TOOLS:-/tmp/loophook-tools}/builders
packages=(cmake==3.31.6 meson==1.7.2 ninja==1.11.1.4 pytest==8.3.5 setuptools==78.1.1)

[[ -f $here/installed && $(<"$here/installed") == "${packages[*]}" ]] && exit
python3 -m venv "$here"
"$here/bin/pip" install --quiet --disable-pip-version-check "${packages[@]}"
echo "${packages[*]}" >"$here/installed"
