#!/usr/bin/env bash
# Packs tests/fixtures/gap.so in the unusual ways that real archivers can. Needs GNU tar, and 7zz from Debian's 7zip.
set -euo pipefail
fixtures=$(cd "$(dirname "$0")/../tests/fixtures" && pwd)
out=$fixtures/archives
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$out"
mkdir "$out"
cd "$work"
pack() { tar --owner=0 --group=0 --numeric-owner --mtime=@0 -cz "$@" gap.so; }

cp "$fixtures/gap.so" .
pack --label=backup -f "$out/label.tar.gz"
for method in bzip2 lzma deflate64; do
    7zz a -bso0 -mm="$method" "$out/$method.zip" gap.so
done

truncate -s 1M gap.so
cat "$fixtures/cuda12.fatbin" >>gap.so
for version in 0.0 0.1 1.0; do
    pack --format=pax --sparse --hole-detection=raw --sparse-version="$version" -f "$out/sparse-$version.tar.gz"
done
