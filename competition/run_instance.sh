#!/usr/bin/env bash
# VNN-COMP's third script. It exits with 0 whatever the verdict, or the result would be ignored.
set -uo pipefail
if [[ $# != 6 || $1 != v1 ]]; then
  echo "usage: run_instance.sh v1 CATEGORY ONNX VNNLIB RESULT_FILE TIMEOUT" >&2
  exit 2
fi
nir=${NIR_BIN:-$(dirname "${BASH_SOURCE[0]}")/../build/bin}/nir
# The rules ask about the network over the reals, and replay a counterexample in float32.
"$nir" verify --arithmetic real --runtime reference --float32-witness --timeout "$6" -- "$3" "$4" |
  sed '1s/^timed-out$/timeout/' >"$5" || echo error >"$5"
