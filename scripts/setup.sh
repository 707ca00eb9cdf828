# shellcheck shell=bash
# Installing and building, for the scripts that source this file.
#
#   GPULUA_BUILD_DIR     where to build (default: build, in the checkout)
#   GPULUA_CUDA_VERSION  a CUDA release to fetch and use even where there is a toolkit, such as 12.4
#
# What is fetched stays in .deps/cuda, and later builds prefer it to a toolkit until it is deleted.

packages=(
    gcc g++ libc6-dev cmake ninja-build
    lua5.4 liblua5.4-dev lua-unit
    libedit-dev libjansson-dev libjpeg-dev libkissfft-dev libminizip-dev libpng-dev libxxhash-dev
    libopenblas0-pthread libsdl2-dev libsixel1 uthash-dev zlib1g-dev
)

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath -m "${GPULUA_BUILD_DIR:-$root/build}")
deps=$root/.deps

# Prints to stderr, so that a script's own output can be piped.
say() {
    echo "gpulua: $*" >&2
}

# Shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1 </dev/null) && return
    echo "$output" >&2
    return 1
}

# install_packages DEBIAN_PACKAGE...
install_packages() {
    local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get --yes)
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing with apt-get: ${missing[*]}"
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    quietly "${apt[@]}" update
    quietly "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}"
}

# CUDA 13 needs driver 580 and compute capability 7.5, and 12.8 needs driver 570. The oldest GPU
# decides.
cuda_version_for_driver() {
    local driver capability
    IFS=', ' read -r driver capability < <(nvidia-smi --format=csv,noheader \
        --query-gpu=driver_version,compute_cap 2>/dev/null | grep '^[0-9]' | sort -t, -k2n) || true
    driver=${driver%%.*} capability=${capability/./}
    if [[ ! $driver ]] || ((driver >= 580 && capability >= 75)); then
        echo 13.0
    elif ((driver >= 570)); then
        echo 12.8
    else
        echo 12.4
    fi
}

# fetch_cuda VERSION [FOLDER [PIP_OPTION...]] downloads NVIDIA's wheels and arranges their compilers
# and headers like a toolkit, unless the folder has them already. A VERSION such as 13 means the
# newest 13.x.
fetch_cuda() {
    local folder=${2:-$deps/cuda} crt=crt
    local wheels=$folder-wheels
    grep -qsxF "$1" "$folder/version" && return
    [[ $1 != 12* ]] || crt=nvcc # CUDA 12 has no wheel of the CRT's headers alone
    python3 -m pip --version &>/dev/null || install_packages python3-pip ca-certificates
    say "installing NVIDIA's NVRTC, nvJitLink and headers for CUDA $1 from PyPI into $folder"
    rm -rf "$wheels"
    quietly python3 -m pip install --target "$wheels" "${@:3}" \
        "cuda-toolkit[nvrtc,nvjitlink,cudart,$crt,cccl,curand,nvtx]==$1.*"
    mkdir -p "$wheels/toolkit/lib"
    cp -rlf "$wheels"/nvidia/*/include "$wheels/toolkit"
    mv "$wheels"/nvidia/*/lib/lib{nvrtc,nvrtc-builtins,nvJitLink}.so.* "$wheels/toolkit/lib"
    find "$wheels/nvidia" -name libcudadevrt.a -exec mv {} "$wheels/toolkit/lib" \; # if present
    echo "$1" >"$wheels/toolkit/version"
    rm -rf "$folder"
    mv "$wheels/toolkit" "$folder"
    rm -rf "$wheels"
}

# Fetches a toolkit unless there is one that the driver and the GPUs can use.
install_cuda() {
    if [[ ${GPULUA_CUDA_VERSION-} ]]; then
        fetch_cuda "$GPULUA_CUDA_VERSION"
        export GPULUA_CUDA_HOME=$deps/cuda # at run time, CUDA_HOME would otherwise win
        return
    fi
    local version
    version=$(cuda_version_for_driver)
    cmake -DGPULUA_NEWEST_CUDA_MAJOR="${version%.*}" -P "$root/cmake/Cuda.cmake" &>/dev/null ||
        fetch_cuda "$version"
}

# install_and_build [CMAKE_OPTION...]
install_and_build() {
    install_packages "${packages[@]}"
    install_cuda
    [[ -e $build/gpulua ]] || say "building in $build"
    CMAKE_GENERATOR=Ninja quietly cmake -S "$root" -B "$build" "$@"
    quietly cmake --build "$build" --parallel "$(nproc)"
}
