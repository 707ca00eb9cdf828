#!/bin/sh
# Measures the CPU device beside PoCL and scalar C, and prints Markdown tables.
#
#   bench/cpu/run.sh [BUILD_DIR]
set -eu

here=$(dirname "$(realpath "$0")")
gpulua=${1:-$here/../../build}/gpulua
if [ ! -x "$gpulua" ]; then
    echo "$gpulua is missing: build it, or name the build folder" >&2
    exit 1
fi

programs=$(mktemp -d)
trap 'rm -rf "$programs"' EXIT

build() {
    name=$1
    shift
    "${CC:-cc}" -O2 -fno-tree-vectorize -fno-tree-slp-vectorize -Wall -Wextra \
        -o "$programs/$name" "$here/harness.c" "$here/$name.c" -lm "$@"
}

build scalar
if ! grep -qsr pocl "${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}" || ! build opencl -lOpenCL; then
    echo "Skipping PoCL, which needs the packages pocl-opencl-icd and ocl-icd-opencl-dev." >&2
fi

"$gpulua" --device cpu "$here/report.lua" "$gpulua" "$programs"
