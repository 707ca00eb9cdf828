# shellcheck shell=bash
# Installing and building, for the scripts that source this file.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck disable=SC2034
deps=$root/.deps

# To stderr, so that a script's own output can be piped.
say() {
    echo "gpulua: $*" >&2
}

# install_packages DEBIAN_PACKAGE...
install_packages() {
    local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "installing with apt-get: ${missing[*]}"
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update >&2
    "${apt[@]}" install --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}
