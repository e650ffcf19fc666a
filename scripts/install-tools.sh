#!/usr/bin/env bash
# Installs the reference tools that the comparisons, the fixtures and the benchmark use. The product needs none.
# usage: install-tools.sh DIR    (then: source DIR/env)
set -euo pipefail
mkdir -p "$1"
tools=$(cd "$1" && pwd)

packages=(clang-19 clang-tools-19 lld-19 llvm-19 g++ patchelf cmake make zip unzip zstd xz-utils bzip2 time shellcheck chromium)
packages+=(mold g++-aarch64-linux-gnu qemu-user)
command -v npm >/dev/null || packages+=(npm)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-upgrade "${packages[@]}" >/dev/null
fi

pip_install() { python3 -m pip install -q --disable-pip-version-check --root-user-action=ignore "$@"; }
[ -x "$tools/cuda13/nvidia/cu13/bin/cuobjdump" ] || pip_install --target "$tools/cuda13" \
    'nvidia-cuda-cuobjdump==13.5.*' 'nvidia-cuda-nvcc==13.5.*' 'nvidia-cuda-nvdisasm==13.5.*' \
    nvidia-cuda-cccl 'nvidia-cuda-runtime==13.5.*' 'nvidia-cuda-crt==13.5.*'
# nvcc looks for tileiras beside itself, and pip cannot add to a directory that it has filled.
if [ ! -x "$tools/cuda13/nvidia/cu13/bin/tileiras" ]; then
    pip_install --no-deps --upgrade --target "$tools/tileiras" 'nvidia-cuda-tileiras==13.5.*'
    mv "$tools"/tileiras/nvidia/cu13/bin/* "$tools/cuda13/nvidia/cu13/bin"
    rm -r "$tools/tileiras"
fi
[ -x "$tools/cuda12/bin/nvprune" ] || micromamba create -q -y -p "$tools/cuda12" -c conda-forge \
    cuda-version=12.9 cuda-nvcc-impl cuda-cuobjdump cuda-nvprune cuda-cudart-dev cuda-cudart-static >/dev/null
[ -x "$tools/cuda12/bin/cu++filt" ] || micromamba install -q -y -p "$tools/cuda12" -c conda-forge \
    cuda-version=12.9 cuda-cuxxfilt >/dev/null
[ -x "$tools/lint/bin/rattler-build" ] || micromamba create -q -y -p "$tools/lint" -c conda-forge \
    actionlint rattler-build patchelf >/dev/null
[ -x "$tools/venv/bin/pip" ] || python3 -m venv "$tools/venv"
"$tools/venv/bin/pip" install -q --disable-pip-version-check \
    pytest pytest-xdist ruff mypy maturin ninja pyyaml 'cibuildwheel==4.3.*'
[ -x "$tools/node/node_modules/.bin/tsc" ] || npm install --silent --no-fund --no-audit --prefix "$tools/node" typescript@5 oxlint@1.20.0

cat >"$tools/env" <<END
export CUDA13="$tools/cuda13/nvidia/cu13" CUDA12="$tools/cuda12" LLVM=/usr/lib/llvm-19 FATBIN_WHEELS="$tools/wheels"
export OLD_PATCHELF=/usr/bin/patchelf NEW_PATCHELF="$tools/lint/bin/patchelf"
export PATH="$tools/venv/bin:$tools/lint/bin:$tools/node/node_modules/.bin:\$PATH"
END
