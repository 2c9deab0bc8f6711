#!/bin/sh
# VNN-COMP: prepare_instance.sh v1 CATEGORY ONNX VNNLIB
# taut prepares nothing; this only checks that it has been built.
set -eu
[ "$#" = 4 ] && [ "$1" = v1 ] || { echo "usage: $0 v1 CATEGORY ONNX VNNLIB" >&2; exit 1; }
exec "$(dirname "$0")/../target/release/taut" --version
