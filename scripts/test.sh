#!/usr/bin/env bash
# Installs what is missing, builds gpulua and runs its tests. GPULUA_DEVICE chooses the device.
#
#   scripts/test.sh [--simulated] [-DCMAKE_OPTION=VALUE...] [CTEST_OPTION...]
#
# --simulated runs them on the two GPUs of the simulated driver, as tests named simulated_SUBJECT.
# setup.sh lists the other environment variables that it reads.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

# CTest counts files, not cases, so this adds up the summary line that each file left in the log. A
# file that fails with no failed case, as after a crash or a leak, counts as one failure.
print_total() {
    awk '
        /^[0-9]+ passed, [0-9]+ failed, [0-9]+ skipped$/ { passes = $1; failures = $3; skips = $5 }
        /^Test (Passed|Failed)\.$|^Test (Pass|Fail) Reason:$/ {
            ok = $2 ~ /Pass/
            passed += passes + (ok && !passes && !skips)
            failed += failures + (!ok && !failures)
            skipped += skips
            passes = failures = skips = 0
        }
        END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }
    ' "$build/Testing/Temporary/LastTest.log"
}

selection=()
if [[ ${1-} == --simulated ]]; then
    selection=(--build-config simulated --label-regex simulated)
    shift
fi
cmake_options=()
while [[ ${1-} == -D?* ]]; do
    cmake_options+=("$1")
    shift
done
install_and_build "${cmake_options[@]}"

status=0
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error \
    "${selection[@]}" "$@" || status=$?
print_total
exit $status
