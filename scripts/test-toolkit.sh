#!/usr/bin/env bash
# Builds gpulua against another CUDA release, and runs the tests that depend on its compiler.
#
#   scripts/test-toolkit.sh VERSION [-DCMAKE_OPTION=VALUE...]
#
# VERSION is a release such as 12.4, or 13 for the newest 13.x. It is fetched into .deps/cuda-VERSION
# and built against in build-cuda-VERSION, so other builds are left as they are.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

version=${1:?give a CUDA version, such as 12.4}
subjects='cache|compile|cuda_headers|host_code|host_headers|launch|like_nvcc|link|maths'
subjects+='|parameters|ptx_syntax|reductions|signatures|standard_library|templates|toolkits'
export GPULUA_CUDA_HOME=$deps/cuda-$version GPULUA_BUILD_DIR=$root/build-cuda-$version
unset GPULUA_CUDA_VERSION

fetch_cuda "$version" "$GPULUA_CUDA_HOME"
"$root/scripts/test.sh" -DGPULUA_LUAJIT=OFF "${@:2}" --tests-regex "^($subjects)\$"
