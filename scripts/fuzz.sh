#!/usr/bin/env bash
# Seeds each fuzz target from the fixtures and runs it. Needs `cargo install --locked cargo-fuzz`.
# usage: fuzz.sh SECONDS [TARGET...]    Keep any input that it finds in tests/fixtures/fuzz, with a test.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=$1
shift
[ $# -gt 0 ] || set -- containers hosts images code edits lists names patterns arguments
mkdir -p fuzz/corpus/{containers,hosts,images,code,edits,lists,names,patterns,arguments}
cp tests/fixtures/*.{fatbin,bundle,offload} fuzz/corpus/containers
cp tests/fixtures/*.{o,obj,so,exe,dll,a,lib,ar} fuzz/corpus/hosts
cp tests/fixtures/*.{cubin,ptx,ltoir,hsaco,bin,spv} fuzz/corpus/images
cp tests/fixtures/*.{cubin,ptx,hsaco,fatbin} tests/fixtures/rdc_*.so fuzz/corpus/code
cp tests/fixtures/*.{o,obj,so,dll,a,lib,fatbin,bundle} samples/*.whl fuzz/corpus/edits
strings -n 1 tests/fixtures/legacy_elf64.o | sed -n '/^architecture/,/0x00000004/p' | cat - <(echo '}}') >fuzz/corpus/images/text
echo "7.5;8.0 9.0a 12.0+PTX ['sm_75'] 86-real 90_virtual Hopper h100 rtx4090 gfx90a:xnack+ mi300x" >fuzz/corpus/lists/mixed
echo "-gencode arch=compute_80,code=[sm_80,compute_80] -arch=sm_100f" >fuzz/corpus/lists/nvcc
echo "535.104.05" >fuzz/corpus/lists/driver
echo "-O2 -maxrregcount=32 --fmad false -c /* .version 8.0 */" >fuzz/corpus/lists/options
printf _ZN2at6native4fillILi4EfZNS_1gEvEUlT_E_JiiEEEDTclfp_EEPT0_NSt5arrayIPcLm3EEEDpT2_ >fuzz/corpus/names/template
printf 'void ns::gemm<Tile<8, 8>, 4>(float*)\nvoid ns::gemm<Tile<8, 16>, 4>(float*)\n_Z1kPi\n_Z1kPf' >fuzz/corpus/names/family
printf 'void at::native::fill<(int)4, float, g()::{lambda(auto:1)#1}>(T2 *, std::array<char*, 3ul>, ...' >fuzz/corpus/patterns/pasted
printf '^(anonymous namespace)::fill<true, d[a-z]+>|upscale' >fuzz/corpus/patterns/regex
printf -- "-lelf\n--function=a,b\n-optf\n-fun \"x y\"" >fuzz/corpus/arguments/flags
printf 1.5GiB >fuzz/corpus/arguments/size
# The report of a crash needs the names that a release build loses.
export CARGO_PROFILE_RELEASE_STRIP=false
for target in "$@"; do
    # The code is safe Rust, so no sanitizer is needed, and then stable Rust is enough.
    cargo fuzz run --sanitizer none --debug-assertions "$target" -- -max_total_time="$seconds" -max_len=40000 -timeout=10 -malloc_limit_mb=512
done
