#!/usr/bin/env bash
# Tries, on x86-64 Debian, as much of the other systems' builds as can be tried there. Nothing is optimised.
# usage: try-other-systems.sh DIR [linux|aarch64|macos|windows]...
# DIR takes the compilers and the builds. Needs micromamba, and Debian's lld-19, llvm-19, qemu-user, wine and
# gcc-mingw-w64-x86-64-win32.
set -euo pipefail
mkdir -p "$1"
work=$(cd "$1" && pwd)
shift
[ $# != 0 ] || set -- linux aarch64 macos windows
cd "$(dirname "$0")/.."

# The one release for which conda-forge has all these libraries. It is older than the crate's rust-version.
[ -d "$work/rust" ] || micromamba create -q -y -p "$work/rust" -c conda-forge rust=1.94 \
    rust-std-{aarch64-unknown-linux-gnu,aarch64-apple-darwin,x86_64-pc-windows-msvc}
[ -d "$work/sysroot" ] || micromamba create -q -y -p "$work/sysroot" -c conda-forge sysroot_linux-{64,aarch64}=2.17
[ -d "$work/venv" ] || python3 -m venv "$work/venv"
"$work/venv/bin/pip" install -q --disable-pip-version-check -r scripts/requirements-packages.txt
export PATH=$work/rust/bin:$work/venv/bin:$PATH CARGO_TARGET_DIR=$work/target
export CARGO_PROFILE_DIST_OPT_LEVEL=0 CARGO_PROFILE_DIST_LTO=off CARGO_PROFILE_DIST_CODEGEN_UNITS=4
cargo_flags=(--locked --ignore-rust-version --profile dist)

# Runs with glibc 2.17 itself. qemu takes the loader and the libraries from the sysroot.
try_linux() {
    local machine=$1 out=$work/packages/$1
    local sysroot=$work/sysroot/$machine-conda-linux-gnu/sysroot
    rm -rf "$out"
    scripts/build-packages.py "$machine-unknown-linux-gnu" --out "$out" -- --ignore-rust-version
    scripts/try-packages.py --runner "qemu-$machine -L '$sysroot' -E 'LD_LIBRARY_PATH=$sysroot/lib64'" "$out"/*
}

# Only type-checked. The two libraries that are written in C are declared as built.
try_macos() {
    local target=aarch64-apple-darwin
    cargo clippy "${cargo_flags[@]}" --target $target --all-targets \
        --config "target.$target.zstd.rustc-link-lib=[]" --config "target.$target.lzma.rustc-link-lib=[]" -- -D warnings
    echo "ok: $target is type-checked"
}

# The Rust code is that of a release. Microsoft's C compiler and runtime cannot be had here, so MinGW's stand in.
try_windows() {
    local target=x86_64-pc-windows-msvc mingw=/usr/x86_64-w64-mingw32/lib library name flags
    mkdir -p "$work/windows"
    for library in "$mingw"/lib*.a; do
        name=${library##*/lib}
        ln -sf "$library" "$work/windows/${name%.a}.lib"
    done
    ln -sf "$mingw/libmsvcrt.a" "$work/windows/legacy_stdio_definitions.lib"
    flags=(-lldmingw "-libpath:$work/windows" "$mingw"/{crt2.o,libmingw32.a,libmingwex.a})
    flags+=("$(x86_64-w64-mingw32-gcc -print-libgcc-file-name)")
    flags+=(-alternatename:{__chkstk=___chkstk_ms,__image_base__=__ImageBase})
    # These only have to exist, as long as nothing panics.
    flags+=(-alternatename:{__CxxFrameHandler3,_fltused,'??_7type_info@@6B@'}'=abort')

    CC_x86_64_pc_windows_msvc=x86_64-w64-mingw32-gcc AR_x86_64_pc_windows_msvc=/usr/lib/llvm-19/bin/llvm-lib \
        cargo rustc "${cargo_flags[@]}" --target $target --bin fatbin -- \
        -C linker=/usr/lib/llvm-19/bin/lld-link "${flags[@]/#/-Clink-arg=}"
    # Rust's standard library takes random bytes from a library that Wine 8 lacks.
    x86_64-w64-mingw32-gcc -shared -x c - -o "$CARGO_TARGET_DIR/$target/dist/bcryptprimitives.dll" <<'END'
unsigned char SystemFunction036(void *buffer, unsigned long size);
int ProcessPrng(void *buffer, unsigned long long size) { return SystemFunction036(buffer, size); }
END
    WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= \
        scripts/try-packages.py --runner wine "$CARGO_TARGET_DIR/$target/dist/fatbin.exe"
}

for system; do
    case $system in
        linux) try_linux x86_64 ;;
        aarch64) try_linux aarch64 ;;
        macos) try_macos ;;
        windows) try_windows ;;
        *) echo "unknown system: $system" >&2; exit 2 ;;
    esac
done
