#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
root=${AUTOGRADER:-/autograder}

# The system's own Python, which the unprivileged user who runs students' code is sure to be able to read.
suitable() { "$1" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }
python=/usr/bin/python3
if ! suitable $python; then
    apt-get update
    apt-get install -y python3-venv libseccomp2
fi
if ! suitable $python; then
    apt-get install -y python3.11-venv
    python=/usr/bin/python3.11
fi
umask 022
$python -m venv "$root/venv"
"$root/venv/bin/python" -m pip install -r "$root/source/requirements.txt"
