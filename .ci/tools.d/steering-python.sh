#!/usr/bin/env bash
# The Python runners that are steered, the programs that start them, and the checkers of our own
# Python. pytest 8 comes from runners.sh.
set -euo pipefail

here=${LOOPHOOK_TOOLS:-/tmp/loophook-tools}/steering-python
packages=(pytest==9.0.2 pytest-cov==7.0.0 pytest-xdist==3.8.0 pytest-rerunfailures==16.1
    pytest-testmon==2.2.0 django==5.2.8 tox==4.32.0 uv==0.9.9 rust-just==1.43.0 mypy==1.18.2)

[[ -f $here/installed && $(<"$here/installed") == "${packages[*]}" ]] && exit
python3 -m venv "$here"
"$here/bin/pip" install --quiet --disable-pip-version-check "${packages[@]}"
echo "${packages[*]}" >"$here/installed"
