#!/usr/bin/env bash
# Rebuilds tests/fixtures and samples from tests/fixtures/src. Nothing links NVIDIA's runtime, and no GPU is needed.
# Needs install-tools.sh; CLANG23, the path of clang-23 from conda-forge's package of that name; and
# for the OpenCL files Debian's pocl-opencl-icd, ocl-icd-opencl-dev and intel-opencl-icd.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=$root/tests/fixtures
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$out"/src/* "$work"
cd "$work"
export PATH="$CUDA13/bin:$LLVM/bin:$PATH"

# g 80,sm_80 90,compute_90 gives one -gencode for each.
g() { for pair in "$@"; do echo "-gencode=arch=compute_${pair%%,*},code=${pair#*,}"; done; }
# compile OUTPUT SOURCE TARGETS [FLAGS...]
# shellcheck disable=SC2046,SC2086
compile() { nvcc -O2 -Xcompiler -fPIC -o "$1" "$2" $(g $3) "${@:4}"; }
library() { gcc -shared -nostdlib -Wl,--build-id,-z,relro,-z,noseparate-code,-z,max-page-size=4096 -o "$@"; }
# dlink OUTPUT TARGETS OBJECTS...
# shellcheck disable=SC2046,SC2086
dlink() {
    nvcc -dlink -Xcompiler -fPIC -L"$CUDA13/lib" -o "$1" $(g $2) "${@:3}"
    # nvlink records its command line. Blank this machine's path in it, at the same length.
    LC_ALL=C sed -i "s|$CUDA13|${CUDA13//?/_}|g" "$1"
}
both="80,sm_80 90,sm_90"

cuda_files() {
    compile a.o a.cu "$both 90,compute_90" -c
    compile b.o b.cu "80,sm_80" -c
    compile b90.o b.cu "$both" -c
    compile hostonly.o hostonly.cu "80,sm_80" -c
    compile debug.o a.cu "90,sm_90" -c -G
    compile lines.o a.cu "$both" -c -lineinfo
    compile suffixes.fatbin a.cu "90a,sm_90a 100f,sm_100f 100f,compute_100f 120a,sm_120a" -fatbin
    compile only_a.fatbin a.cu "90a,sm_90a 90a,compute_90a" -fatbin
    compile with_plain.fatbin a.cu "" -fatbin -arch=sm_90a
    compile new_ptx.fatbin a.cu "75,sm_75 80,sm_80 80,compute_80" -fatbin
    compile lz4.fatbin a.cu "$both 90,compute_90" -fatbin -Xfatbin -compress-all --compress-mode=speed
    compile zstd.fatbin a.cu "$both 90,compute_90" -fatbin -Xfatbin -compress-all
    compile plain.fatbin a.cu "$both 90,compute_90" -fatbin --compress-mode=none
    compile group.fatbin a.cu "$both 90,compute_90" -fatbin -Xfatbin -concat
    compile lto.fatbin helper.cu "90,sm_90 90,lto_90 100f,lto_100f" -fatbin -rdc=true
    compile v1.fatbin resources.cu "$both" -fatbin -Xfatbin -compress-all
    compile v2.fatbin resources.cu "90,sm_90" -fatbin -Xfatbin -compress-all -DNEXT
    compile resources.ptx resources.cu "90,compute_90" -ptx
    for sm in 80 90 90a 100f; do compile "a.sm_$sm.cubin" a.cu "$sm,sm_$sm" -cubin; done
    compile a.ptx a.cu "90,compute_90" -ptx
    compile helper.ltoir helper.cu "90,lto_90" -ltoir -rdc=true
    PATH="$CUDA12/bin:$PATH" compile cuda12.fatbin a.cu "52,sm_52 80,sm_80" -fatbin -Xfatbin -compress-all --compress-mode=size
    PATH="$CUDA12/bin:$PATH" compile cuda12.cubin a.cu "80,sm_80" -cubin
    PATH="$CUDA12/bin:$PATH" compile cuda12.ptx a.cu "80,compute_80" -ptx
    compile one.o one.cu "$both" -c
    compile two.o two.cu "$both" -c
    compile helper.o helper.cu "$both" -dc
    compile caller.o caller.cu "$both 90,compute_90" -dc
    library gap.so a.o b.o
    library repeated.so one.o two.o
    dlink stub.o "" a.o
    library whole.so a.o b90.o hostonly.o stub.o
    cp a.o b.o debug.o lines.o helper.o caller.o ./*.fatbin ./*.cubin ./*.ptx helper.ltoir gap.so repeated.so whole.so "$out"
    cp gap.so "$root/samples/libdemo.so"
    "$root/scripts/make-sample-wheel.py"
}

tile_and_optix_files() {
    local tile=(-std=c++20 --enable-tile)
    compile "$out/tile.o" tile.cu "90,sm_90 90,compute_90" -c "${tile[@]}"
    compile "$out/tile_100.fatbin" tile.cu "100,sm_100" -tilefatbin "${tile[@]}"
    compile "$out/tile_ir.fatbin" tile.cu "90,compute_90" -tilefatbin --compress-mode=none "${tile[@]}"
    compile "$out/tile.tilebc" tile.cu "90,compute_90" -tilebc "${tile[@]}"
    compile "$out/tile_unused.o" b.cu "75,sm_75 80,sm_80 80,compute_80" -c "${tile[@]}"
    compile "$out/b.optixir" b.cu "80,compute_80" -optix-ir
}

gated_files() {
    compile gated_sound.o gated.cu "80,sm_80 89,sm_89 90,sm_90" -c -DCASE=SOUND
    compile gated_stale.o gated.cu "75,compute_75 80,sm_80" -c -DCASE=STALE
    compile gated_shadowed.o gated.cu "80,sm_80 89,sm_89 90,sm_90" -c -DCASE=SHADOWED
    compile gated_traps.o gated.cu "89,sm_89 90,sm_90" -c -DCASE=TRAPS
    compile gated_dead.o gated.cu "80,sm_80" -c -DCASE=DEAD
    compile gated_missing.o gated.cu "$both" -c -DCASE=MISSING
    # The optimiser would remove the launch stub.
    nvcc -c -Xcompiler -fPIC -o gated_host_only.o gated.cu -gencode=arch=compute_90,code=sm_90 -DCASE=HOST_ONLY
    cp gated_*.o "$out"
}

class_files() {
    compile "$out/classes.fatbin" classes.cu "80,sm_80 80,compute_80 90a,sm_90a" -fatbin -Xfatbin -compress-all
    compile "$out/classes_plain.fatbin" classes.cu "90,sm_90" -fatbin -Xfatbin -compress-all
    compile "$out/classes_rdc.fatbin" classes.cu "80,sm_80" -fatbin -Xfatbin -compress-all -rdc=true
    compile "$out/pointers.fatbin" pointers.cu "80,sm_80 90,sm_90 120,sm_120" -fatbin -Xfatbin -compress-all
    compile "$out/templates.o" templates.cu "90,sm_90" -c -Xfatbin -compress-all
}

changed_files() {
    changed() { compile "$out/changes_$1.fatbin" "$2" "$both 90,compute_90" -fatbin -Xfatbin -compress-all "${@:3}"; }
    changed none changes.cu
    changed sign changes.cu -DSIGN=-
    changed constant changes.cu -DGAIN=3.0f
    changed indirect changes.cu -DSEED=8 -DBIAS=2.0f '-DGREETING="hallo"'
    mkdir -p another/directory
    cp changes_refactored.cu another/directory/changes.cu
    changed refactor another/directory/changes.cu -lineinfo
}

# rdc NAME A_TARGETS B_TARGETS LINK_TARGETS
rdc() {
    compile ra.o a.cu "$2" -dc
    compile rb.o b.cu "$3" -dc
    dlink link.o "$4" ra.o rb.o
    library "$out/rdc_$1.so" ra.o rb.o link.o
}

separately_compiled_files() {
    rdc unlinked "90,sm_90" "90,sm_90" ""
    rdc late "$both" "$both" "80,sm_80"
    rdc jit "80,sm_80 80,compute_80" "80,sm_80 80,compute_80" "80,sm_80"
    rdc old "80,sm_80" "80,sm_80" "80,sm_80"
    rdc half "$both" "80,sm_80" "80,sm_80"
    rdc half_linked "$both" "80,sm_80" "$both"
}

# link_for TRIPLE OUTPUT SOURCE [FLAGS...]: a shared library made by lld.
link_for() { clang --target="$1" -O1 -fPIC -shared -nostdlib -fuse-ld=lld -Wl,-s,-z,max-page-size=4096 -o "$out/$2" "${@:3}"; }
object_for() { clang --target="$1" -O1 -c -o "$out/$2" "${@:3}"; }

other_hosts() {
    compile first.bin resources.cu "$both" -fatbin --compress-mode=none
    od -An -v -tu1 first.bin | sed 's/[0-9]\+/&,/g' >first.inc
    od -An -v -tu1 zstd.fatbin | sed 's/[0-9]\+/&,/g' >second.inc
    link_for aarch64-linux-gnu aarch64_rela.so registered.c
    link_for aarch64-linux-gnu aarch64_relr.so registered.c -Wl,-z,pack-relative-relocs
    cp second.inc first.inc
    object_for x86_64-pc-windows-msvc windows.obj registered.c
    object_for x86_64-apple-macos10.13 macos.o registered.c
    object_for x86_64-linux-gnu registered_lto.o registered.c -flto
    object_for arm64-apple-macos11 host_lto.o twice.c -flto=thin
    object_for spir64 device.bc twice.c -emit-llvm
    lld-link /nologo /dll /noentry /nodefaultlib /Brepro /opt:noref /out:windows.dll "$out/windows.obj"
    cp windows.dll "$out"
    rm -f "$out/windows.lib" "$out/bsd.a"
    (cd "$out" && llvm-lib /out:windows.lib windows.obj && llvm-ar --format=bsd rcsD bsd.a a.o b.o)
}

legacy_files() {
    object_for i386-linux-gnu legacy_elf32.o legacy.c
    object_for x86_64-linux-gnu legacy_elf64.o legacy.c
    object_for x86_64-linux-gnu legacy_cycle.o legacy.c -DCYCLE
    link_for i386-linux-gnu legacy_elf32.so legacy.c
    link_for x86_64-linux-gnu legacy_elf64.so legacy.c
    gcc -O1 -no-pie -fno-pic -nostdlib -static -Wl,-e,start,-s,-z,noseparate-code -o "$out/legacy_elf64.exe" legacy.c
    object_for i686-pc-windows-msvc legacy_coff32.obj legacy.c
    object_for x86_64-pc-windows-msvc legacy_coff64.obj legacy.c
    for bits in 32 64; do
        lld-link /nologo /entry:start /subsystem:console /nodefaultlib /Brepro "/out:$out/legacy_pe$bits.exe" "$out/legacy_coff$bits.obj"
    done
    object_for i386-apple-darwin9 legacy_macho32.o legacy.c
    object_for x86_64-apple-darwin10 legacy_macho64.o legacy.c
}

hip() { clang -x hip -nogpuinc -nogpulib -O2 -fPIC -DKERNEL="$1" -c k.hip -o "${@:2}"; }

amd_files() {
    local targets=(--offload-arch=gfx90a:xnack+ --offload-arch=gfx90a:xnack- --offload-arch=gfx1100)
    hip first hip_a.o "${targets[@]}" --offload-compress
    hip second hip_b.o --offload-arch=gfx1100 -Dhits=misses
    library "$out/hip.so" hip_a.o hip_b.o
    hip first "$out/hip.bundle" "${targets[@]}" --cuda-device-only
    hip first "$out/hip_rdc.o" "${targets[@]}" -fgpu-rdc
    hip first "$out/hip_offloading.o" "${targets[@]}" -fgpu-rdc --offload-new-driver
    hip first "$out/gfx942.hsaco" --offload-arch=gfx942 --cuda-device-only --no-gpu-bundle-output
    hip first "$out/gfx11_generic.hsaco" --offload-arch=gfx11-generic -mcode-object-version=6 \
        --cuda-device-only --no-gpu-bundle-output
    clang-offload-packager -o "$out/openmp.offload" \
        --image=file=a.sm_80.cubin,triple=nvptx64-nvidia-cuda,arch=sm_80,kind=openmp \
        "--image=file=$out/gfx942.hsaco,triple=amdgcn-amd-amdhsa,arch=gfx942,kind=openmp"
}

# What Clang 19 cannot build.
newer_amd_files() {
    local device=("$CLANG23" -x hip -nogpuinc -nogpulib -O2 -DKERNEL=first -c k.hip -B"$LLVM/bin"
        --cuda-device-only --no-gpu-bundle-output)
    "${device[@]}" --offload-arch=gfx12-5-generic -o "$out/gfx12_5_generic.hsaco"
    "${device[@]}" --offload-arch=gfx90c:xnack- -o gfx90c.hsaco
    # The driver would pass this through llvm-link, which is from another release.
    "$CLANG23" -cc1 -triple spirv64-amd-amdhsa -aux-triple x86_64-unknown-linux-gnu -fcuda-is-device \
        -O2 -emit-obj -x hip -DKERNEL=first k.hip -o hip.spv
    bundle() { clang-offload-bundler -type=o -output="$out/$1" -input=/dev/null "${@:3}" -targets="host-x86_64-unknown-linux-gnu,$2"; }
    bundle hip_spirv.bundle hipv4-spirv64-amd-amdhsa--amdgcnspirv,hipv4-amdgcn-amd-amdhsa--gfx942 \
        -input=hip.spv -input="$out/gfx942.hsaco"
    bundle gfx90c.bundle hipv4-amdgcn-amd-amdhsa--gfx90c:xnack- -input=gfx90c.hsaco
    clang --target=amdgcn-amd-amdhsa -mcpu=gfx942 -mcode-object-version=5 handwritten.s -o "$out/handwritten.hsaco"
}

opencl_files() {
    gcc save_pocl.c -o save_pocl -lOpenCL
    POCL_CACHE_DIR=$work/cache OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd ./save_pocl k.cl "$out/pocl"
    ocloc compile -q -file k.cl -device tgllp -output wrapper
    ocloc compile -q -file k.cl -device tgllp --format zebin -output zebin
    ocloc compile -q -file k.cl -device skl,tgllp -output archive
    cp archive "$out/ocloc.ar"
    cp wrapper_*.bin "$out/intel_wrapper.bin"
    cp zebin_*.bin "$out/intel_zebin.bin"
    cp zebin_*.spv "$out/k.spv"
}

cuda_files
gated_files
class_files
changed_files
tile_and_optix_files
separately_compiled_files
other_hosts
legacy_files
amd_files
newer_amd_files
opencl_files
"$root/scripts/make-archive-fixtures.sh"
chmod a-x "$out"/*.* "$root"/samples/*
