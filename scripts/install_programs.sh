#!/usr/bin/env bash
# The browsers, the database and the spreadsheet that the tests run, from Debian's packages.
set -euo pipefail

has() { for name in "$@"; do command -v "$name" >/dev/null && return; done; false; }

missing=()
has "${CHROMIUM:-chromium}" chromium-browser || missing+=(chromium)
has "${FIREFOX:-firefox}" firefox-esr || missing+=(firefox-esr)
has initdb /usr/lib/postgresql/*/bin/initdb || missing+=(postgresql)
has soffice || missing+=(libreoffice-calc-nogui)
[ "${#missing[@]}" -gt 0 ] || exit 0

if [ "$(id -u)" -ne 0 ] || ! has apt-get; then
    echo "Some tests will be skipped. To run them, install: ${missing[*]}" >&2
    exit 0
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
