#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
root=${AUTOGRADER:-/autograder}

umask 022  # the unprivileged user who runs students' code must be able to read Python
python=${SYSTEM_PYTHON:-/usr/bin/python3}
if ! "$python" -c 'import ctypes.util, ensurepip, sys; sys.exit(not ctypes.util.find_library("seccomp"))' 2>/dev/null; then
    apt-get update
    apt-get install -y python3-venv libseccomp2
fi

# Ubuntu 22.04, Gradescope's default, has Python 3.10 and offers only a release candidate of 3.11.
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11, 0, "final"))'; then
    "$python" -m venv "$root/uv"
    "$root/uv/bin/pip" install uv
    export UV_PYTHON_INSTALL_DIR=$root/python
    "$root/uv/bin/uv" python install 3.12
    python=$("$root/uv/bin/uv" python find --managed-python 3.12)
fi
"$python" -m venv "$root/venv"
"$root/venv/bin/python" -m pip install --no-cache-dir -r "$root/source/requirements.txt"
