#!/usr/bin/env bash
# Runs once, as root, when Gradescope builds the image.
set -euo pipefail
umask 022

# This script may run where it was unpacked, from a copy in /autograder, or from anywhere else.
here=$(cd "$(dirname "$0")" && pwd)
for source in "$here" "$here/source" "$PWD" "$PWD/source" /autograder/source; do
    if [ -f "$source/not_graded.json" ]; then break; fi
done
cd "$source"
root=$(dirname "$source")
home=$root/python

if ! /usr/bin/python3 -I -c 'import ensurepip' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv
fi
/usr/bin/python3 -I -m venv "$home/tools"
"$home/tools/bin/pip" install --quiet --no-cache-dir uv

# The default image's Python is too old, and uv then downloads one. It must lie outside root's
# home, because student code runs as a user who cannot enter there.
export PATH=/usr/bin:/bin UV_PYTHON_INSTALL_DIR=$home/downloaded UV_NO_CACHE=1
"$home/tools/bin/uv" venv --clear --python '>=3.11,<3.15' "$home/venv"
"$home/tools/bin/uv" pip install --python "$home/venv" -r requirements.txt
rm -r "$home/tools"

chmod o+x "$root"
chmod go= "$source"
# A broken image should fail now, in front of the instructor, and not on the first submission.
# This also leaves the imported modules compiled.
"$home/venv/bin/python" -I -m svmgrade.hosted.gradescope "$root" --self-test
