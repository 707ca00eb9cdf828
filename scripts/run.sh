#!/usr/bin/env bash
# Installs what is missing, builds gpulua and runs it. With no arguments it runs an example.
#
#   scripts/run.sh [OPTION...] [SCRIPT [ARGUMENT...]]
#
# setup.sh lists the environment variables that it reads.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

# shellcheck disable=SC2119 # The arguments are gpulua's, not CMake's.
install_and_build
(($#)) || set -- "$root/scripts/examples/saxpy.lua"
exec "$build/gpulua" "$@"
