#!/usr/bin/env bash
# Builds one fuzz target with Clang under ASan and UBSan, and runs it.
#
#   tests/fuzz/run.sh TARGET SECONDS [LIBFUZZER OPTION...]
#
# CMakeLists.txt lists the targets. The command must be built already: it makes the seeds.
# The corpus and any input that fails stay in build-fuzz.
set -euo pipefail
source "$(dirname "$0")/../../scripts/setup.sh"

target=${1:?which target?} seconds=${2:?for how many seconds?}
fuzz=$root/build-fuzz
cd "$root"

CC=clang quietly cmake -S . -B "$fuzz" -G Ninja -DGPULUA_FUZZ=ON -DGPULUA_LUAJIT=OFF \
    -DGPULUA_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=RelWithDebInfo
quietly cmake --build "$fuzz" --target "fuzz_$target"

if [[ ! -e $fuzz/seeds/done ]]; then
    say "making the seeds"
    mkdir -p "$fuzz"/seeds/{cache,cubin,dwarf,fatbin,link,npy,npz,pack,ptx}
    mkdir -p "$fuzz"/seeds/{safetensors,specifier,splitter,trim}
    GPULUA_CACHE_DIR=$fuzz/seeds/cache quietly \
        "$build/gpulua" --device cpu tests/fuzz/seeds.lua "$fuzz/seeds"
    touch "$fuzz/seeds/done"
fi

# Longer inputs cost more time than they are worth.
declare -A lengths=([link]=4096 [pack]=65536 [ptx]=4096 [splitter]=256 [trim]=1024)

mkdir -p "$fuzz/corpus/$target"
exec "$fuzz/tests/fuzz/fuzz_$target" -max_total_time="$seconds" -timeout=10 \
    -max_len="${lengths[$target]:-16384}" -malloc_limit_mb=512 -print_final_stats=1 \
    -artifact_prefix="$fuzz/$target-" "${@:3}" "$fuzz/corpus/$target" "$fuzz/seeds/$target"
