#!/usr/bin/env bash
# VNN-COMP's second script. nir reads the files as they are, so there is nothing to prepare.
if [[ $# != 4 || $1 != v1 ]]; then
  echo "usage: prepare_instance.sh v1 CATEGORY ONNX VNNLIB" >&2
  exit 2
fi
