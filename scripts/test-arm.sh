#!/usr/bin/env bash
# Cross-builds the gpulua command for 64-bit Arm, and runs a short part of the suite under QEMU.
#
#   scripts/test-arm.sh [SUBJECT... [-- LUAUNIT_OPTION...]]
#
# Arguments replace that part. Arm's libraries and NVRTC are unpacked into .deps, and the build is in
# build-arm, so the host's libraries and other builds are left as they are.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

build=$root/build-arm
sysroot=$deps/sysroot-arm
export GPULUA_CUDA_HOME=$deps/cuda-arm GPULUA_CACHE_DIR=$build/test-cache GPULUA_DEVICE=cpu

# Everything that the command links is taken as a static library, so the -dev packages are enough.
arm_packages=(
    liblua5.4-dev lua-unit
    libedit-dev libjansson-dev libjpeg62-turbo-dev libkissfft-dev libminizip-dev libpng-dev
    libsdl2-dev libx11-dev libxxhash-dev uthash-dev x11proto-dev zlib1g-dev
)

# Each line is the arguments of one tests/run.lua, and the longest come first. Emulated, NVRTC takes
# up to a second for each kernel, so subjects that compile many are represented by a few tests.
short_part=(
    'instructions'
    'maths reductions -- -p maths.test_operators$ -p astype_rounds -p nan_and_empty -p is_philox'
    'access_patterns arrays lockstep raw_pointers structs'
    'launch signatures -- -p test_integers -p test_floats -p over_aligned -p struct_argument
        -p plain_char -p compilers_size_and_sign'
)

# apt gets lists of its own, so the host's dpkg never learns of another architecture.
fetch_sysroot() {
    local work=$sysroot-packages package
    local apt=(apt-get -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State::Lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work"
        -o Acquire::Languages=none)
    grep -qsxF "${arm_packages[*]}" "$sysroot/packages" && return
    say "unpacking Debian's arm64 libraries into $sysroot"
    rm -rf "$work" "$sysroot"
    mkdir -p "$work/lists/partial"
    quietly "${apt[@]}" update
    quietly env --chdir "$work" "${apt[@]}" download "${arm_packages[@]}"
    for package in "$work"/*.deb; do
        dpkg-deb --extract "$package" "$sysroot"
    done
    echo "${arm_packages[*]}" >"$sysroot/packages"
    rm -rf "$work"
}

# The real command is build-arm/aarch64/gpulua. build-arm/gpulua is a script that runs it under QEMU
# with the script's name as argv[0], so the tests and the command's helpers start the script too.
cross_build() {
    [[ -e $build/gpulua ]] || say "building in $build"
    CMAKE_GENERATOR=Ninja quietly cmake -S "$root" -B "$build" -DGPULUA_WERROR=ON -DGPULUA_LUAJIT=OFF \
        -DCMAKE_TOOLCHAIN_FILE="$root/cmake/Aarch64.cmake" -DCMAKE_SYSROOT="$sysroot" \
        -DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$build/aarch64"
    quietly cmake --build "$build" --parallel "$(nproc)" --target gpulua_command test_emulated_spawn

    # The Cortex-A72 has only Armv8.0's instructions, so a newer one fails the tests.
    local qemu=(qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu
        -E LD_PRELOAD="$build/emulated_spawn.so")
    cat >"$build/gpulua" <<EOF
#!/usr/bin/env bash
exec ${qemu[*]@Q} -0 ${build@Q}/gpulua ${build@Q}/aarch64/gpulua "\$@"
EOF
    chmod +x "$build/gpulua"
}

# run_line ARGUMENTS prints the output in one piece, since several lines run at once.
run_line() {
    local words output status=0
    read -rd '' -a words <<<"$1"
    output=$(timeout 1200 "$build/gpulua" "$root/tests/run.lua" "${words[@]}" 2>&1) || status=1
    printf 'Arm: %s\n%s\n' "${words[*]}" "$output"
    return $status
}

install_packages cmake ninja-build g++-aarch64-linux-gnu qemu-user
fetch_sysroot
fetch_cuda 13.0 "$GPULUA_CUDA_HOME" --only-binary :all: \
    --platform=manylinux{2014,_2_27,_2_28}_aarch64
cross_build

(($# == 0)) || exec "$build/gpulua" "$root/tests/run.lua" "$@"
export -f run_line
export root build
printf '%s\0' "${short_part[@]}" | xargs -0 -n 1 -P "$(nproc)" bash -c 'run_line "$@"' run_line
