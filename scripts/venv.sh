# Sourced by the scripts. `use_venv FOLDER REQUIREMENT...` puts a virtual environment first on PATH.
# It installs only when the requirements or pyproject.toml have changed. PYTHON names the interpreter.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

use_venv() {
    local folder=$CHECKOUT/$1 python=${PYTHON:-python3} programs=bin wanted
    shift
    case $OSTYPE in
        msys* | cygwin*) python=${PYTHON:-python} programs=Scripts ;; # Git Bash on Windows
    esac
    wanted="$CHECKOUT $* $(cksum < "$CHECKOUT/pyproject.toml")"
    if [ ! -x "$folder/$programs/python" ] || [ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ]; then
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "jitresample needs Python 3.11 or later; set PYTHON to one" >&2
            return 1
        fi
        echo "Installing into $folder" >&2
        "$python" -m venv "$folder"
        (cd "$CHECKOUT" && "$folder/$programs/python" -m pip install --quiet --disable-pip-version-check "$@")
        echo "$wanted" > "$folder/installed"
    fi
    export PATH=$folder/$programs:$PATH
}
