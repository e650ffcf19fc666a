#!/usr/bin/env bash
# Installs the packaged crate with cargo and as a wheel, and tries both. Needs maturin.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Packaging is what is tested, so this is a debug build that shares the checkout's compiled dependencies.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

cargo package -q --locked --no-verify --allow-dirty --manifest-path "$root/Cargo.toml"
cd "$work"
# With the old dates that the archive gives them, cargo would take changed sources for built.
tar --touch -xzf "$CARGO_TARGET_DIR"/package/fatbinkit-*.crate
cd fatbinkit-*
# The second finds compiled what the first has built.
cargo install -q --debug --locked --path . --root "$work/installed"
maturin build --quiet --locked --out "$work/wheels"
"$root/scripts/try-packages.py" "$work/installed/bin/fatbin" "$work"/wheels/*.whl
