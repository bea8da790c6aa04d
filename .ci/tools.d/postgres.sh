#!/usr/bin/env bash
# The database that a confined trial must still reach, on loopback and by its socket.
set -euo pipefail

servers=(/usr/lib/postgresql/*/bin/initdb)
if [[ ! -x ${servers[0]} ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends postgresql >/dev/null
    servers=(/usr/lib/postgresql/*/bin/initdb)
fi
ln -sfn "$(dirname "${servers[0]}")" "${LOOPHOOK_TOOLS:-/tmp/loophook-tools}/postgres"
