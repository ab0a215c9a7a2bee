# Sourced by the scripts that install more than Python packages. Needs Debian or Ubuntu, and micromamba.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PLATFORMS=$(realpath --canonicalize-missing "${PLATFORMS:-$CHECKOUT/.platforms}")

from_debian() {
    local package missing=() as_root=()
    for package in "$@"; do
        dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

# `from_conda_forge FOLDER ARGUMENT...` makes an environment, unless it has made the same one.
from_conda_forge() {
    [ "$(cat "$1/wanted" 2>/dev/null)" != "${*:2}" ] || return 0
    rm -rf "$1"
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
    echo "${*:2}" > "$1/wanted"
}

# `once FOLDER COMMAND FILE...` runs a command that fills the folder, unless it has run since the files changed.
once() {
    local stamp lock
    stamp=$1/$2-$(cat "${@:3}" | cksum | tr ' ' -)
    mkdir -p "$PLATFORMS"
    exec {lock}> "$1.lock"
    flock "$lock"
    if [ ! -e "$stamp" ]; then
        echo "Installing into $1" >&2
        "$2" {lock}>&-
        touch "$stamp"
    fi
    exec {lock}>&-
}
