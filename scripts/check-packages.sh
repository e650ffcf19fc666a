#!/usr/bin/env bash
# Installs fatbin in each supported way, and runs its main job outside the checkout. Needs maturin.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root/samples/libdemo.so" .
# Packaging is what is tested, so these are debug builds that share the checkout's compiled dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

main_job() {
    env -i "$1" check libdemo.so --arch 8.0 | grep -qx Passed.
    local status=0
    env -i "$1" check libdemo.so --arch 9.0 >/dev/null || status=$?
    [ "$status" = 1 ]
    echo "ok: $2"
}

cargo install -q --debug --locked --git "file://$root" --root git fatbinkit
main_job git/bin/fatbin "cargo install from a git URL"

cargo package -q --locked --no-verify --allow-dirty --manifest-path "$root/Cargo.toml"
tar -xzf "$CARGO_TARGET_DIR"/package/fatbinkit-*.crate
cargo install -q --debug --locked --path fatbinkit-* --root crate
main_job crate/bin/fatbin "cargo install from the packaged crate"

(cd "$root" && maturin build --quiet --locked --out "$work/wheels")
python3 -m venv venv
env -i venv/bin/pip install -q --no-index --disable-pip-version-check wheels/*.whl
main_job venv/bin/fatbin "pip install of the wheel"
