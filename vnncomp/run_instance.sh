#!/bin/sh
# VNN-COMP: run_instance.sh v1 CATEGORY ONNX VNNLIB RESULT_FILE TIMEOUT
# ONNX is a path, or for several networks a list such as "[('f', 'a.onnx'), ('g', 'b.onnx')]".
set -u
[ "$#" = 6 ] && [ "$1" = v1 ] || {
    echo "usage: $0 v1 CATEGORY ONNX VNNLIB RESULT_FILE TIMEOUT" >&2
    exit 1
}

# The competition discards the result of a script that fails, so a failure becomes a result.
"$(dirname "$0")/../target/release/taut" verify --arithmetic=real \
    --network="$3" --result-file="$5" --timeout="$6" -- "$4" >/dev/null || echo error >"$5"
