# Sourced from the project's root: makes .venv, with uv in it, and puts it first on PATH.
if [ ! -x .venv/bin/uv ]; then
    if ! python3 -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "andon needs Python 3.11 or later with venv: apt install python3 python3-venv, or brew install python" >&2
        exit 2
    fi
    python3 -m venv .venv
    .venv/bin/python -m pip install -q --disable-pip-version-check uv
fi
export VIRTUAL_ENV="$PWD/.venv" PATH="$PWD/.venv/bin:$PATH"
# The sandbox cannot write to .venv, so what is not compiled outside it is compiled anew for every check.
unset PYTHONDONTWRITEBYTECODE
