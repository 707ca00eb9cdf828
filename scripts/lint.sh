#!/usr/bin/env bash
# Runs every formatter's check and every linter, after installing those that are missing.
#
#   scripts/lint.sh [BUILD_DIR] [FILE...]
#
# clang-tidy reads the compile commands of BUILD_DIR (default: build), which must be configured.
# The default files are all that git tracks.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_linters() {
    # clang-tidy needs OpenCL's headers for bench/cpu.
    install_packages lua5.4 clang-format clang-tidy lua-check shellcheck ocl-icd-opencl-dev
    PATH+=:$deps/lint/bin
    hash stylua lua-language-server 2>/dev/null && return
    say "installing StyLua and lua-language-server from conda-forge into $deps/lint"
    micromamba create --yes --quiet --prefix "$deps/lint" --channel conda-forge \
        stylua=2.5 lua-language-server=3.17
}

# lint PATTERN COMMAND... runs the command on the files that match, if there are any.
lint() {
    local matches
    mapfile -t matches < <(printf '%s\n' "${files[@]}" | grep -P "$1")
    ((${#matches[@]})) || return 0
    say "$2"
    "${@:2}" "${matches[@]}" || failed+=("$2")
}

# Clang refuses GCC's -fno-tree-* options, so it gets a copy of the compile commands without them.
# The extra option suppresses the "N warnings generated" line, which counts system headers too.
clang_tidy() {
    mkdir -p "$build/clang-tidy"
    sed -E 's/ -fno-tree-[a-z-]+//g' "$build/compile_commands.json" \
        >"$build/clang-tidy/compile_commands.json" || return
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" \
        clang-tidy --quiet -p "$build/clang-tidy" --extra-arg=-fno-caret-diagnostics
}

# conda-forge's StyLua parses only Lua 5.1. So it gets each file with 5.4's operators and attributes
# replaced by text of the same width, and gets the settings without `syntax`.
stylua_check() {
    local file status=0
    for file; do
        sed -E -f scripts/as-lua51.sed "$file" |
            stylua --check --config-path <(grep -v ^syntax .stylua.toml) - ||
            { say "in $file" && status=1; }
    done
    return $status
}

# Types are shared between files, so this checks the whole workspace that .luarc.json describes.
lua_language_server() {
    lua-language-server --check "$root" --logpath "$build/lua-language-server"
}

if [[ -d ${1-} ]]; then
    build=$(realpath "$1")
    shift
fi
if (($#)); then
    listing=$(realpath -e --relative-to "$root" "$@")
else
    listing=$(git -C "$root" ls-files)
fi
mapfile -t files <<<"$listing"
cd "$root"
install_linters

failed=()
lint '\.(c|h|cpp|cu|cuh)$' clang-format --dry-run --Werror
lint '^(src|bindings)/(?!compiler/source/headers/).*\.[ch]$' lua5.4 scripts/check-layers.lua
lint '\.lua$' stylua_check
lint '\.lua$' luacheck --quiet
lint '^(?!tests/|bench/).*\.lua$' lua_language_server
lint '\.sh$|^\.ci/run$' shellcheck --external-sources --source-path .:SCRIPTDIR
lint '\.c$' clang_tidy
if ((${#failed[@]})); then
    say "findings from: ${failed[*]}"
    exit 1
fi
