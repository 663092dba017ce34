#!/usr/bin/env bash
# Builds the wheel and runs its command in a new environment and an empty folder. To save time,
# the environment borrows the dependencies, but not gnnxai, from the given Python.
set -euo pipefail
python=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
purelib="import sysconfig; print(sysconfig.get_path('purelib'))"

"$python" -m build --wheel --outdir "$scratch" . >"$scratch/build.log" 2>&1 || { cat "$scratch/build.log"; exit 1; }
"$python" -m venv "$scratch/env"
"$scratch/env/bin/pip" install -q --no-deps "$scratch"/*.whl
"$python" -c "$purelib" >"$("$scratch/env/bin/python" -c "$purelib")/borrowed.pth"

mkdir "$scratch/empty"
cd "$scratch/empty"
unset PYTHONPATH
export GNNXAI_HOME=$scratch/home
../env/bin/gnnxai --help >../help.txt
grep -q "explainer: .*causal_screening" ../help.txt
../env/bin/gnnxai dataset=ba_shapes train.epochs=300 limit=4 tune.trials=2 tune.limit=4 explainer.epochs=3 figures=1 2>../log.txt || { cat ../log.txt; exit 1; }
ls outputs/runs/*/result.json outputs/runs/*/report.html
