#!/usr/bin/env bash
# VNN-COMP's first script: install_tool.sh v1
set -euo pipefail
if [[ $# != 1 || $1 != v1 ]]; then
  echo "usage: install_tool.sh v1" >&2
  exit 2
fi
"$(dirname "${BASH_SOURCE[0]}")/../run" build
