#!/bin/sh
# VNN-COMP: install_tool.sh v1
set -eu
[ "${1-}" = v1 ] || { echo "usage: $0 v1" >&2; exit 1; }
cd "$(dirname "$0")/.."

PATH="${CARGO_HOME:-$HOME/.cargo}/bin:$PATH"
if ! command -v cc >/dev/null || ! { command -v cargo || command -v curl; } >/dev/null; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update
    $sudo apt-get install --yes build-essential ca-certificates curl
fi
if ! command -v cargo >/dev/null; then
    curl --proto =https --fail --silent --show-error https://sh.rustup.rs |
        sh -s -- -y --profile minimal
fi
cargo xtask build
