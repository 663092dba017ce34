#!/usr/bin/env bash
# Installs spaCy's en_core_web_sm for the given Python: from conda-forge where micromamba is at
# hand, and otherwise with spaCy's own downloader.
set -euo pipefail
python=$1
"$python" -c "import importlib.util as u, sys; sys.exit(not u.find_spec('en_core_web_sm'))" && exit
if command -v micromamba >/dev/null; then
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    micromamba create -y -q -p "$scratch/env" -c conda-forge --no-deps "spacy-model-en_core_web_sm=3.8"
    packages=$("$python" -c "import sysconfig; print(sysconfig.get_path('purelib'))")
    find "$scratch/env" -name 'en_core_web_sm*' -prune -type d -exec cp -rL {} "$packages" \;
else
    "$python" -m spacy download en_core_web_sm
fi
