#!/usr/bin/env bash
# The steps of action.yml. Its inputs come in INPUT_* variables.
# usage: action.sh key|install|check
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
prefix=$RUNNER_TEMP/fatbinkit
if [ "$RUNNER_OS" = Windows ]; then
    prefix=$(cygpath --unix "$prefix")
fi

fail() {
    echo "::error title=fatbin::$1"
    exit 2
}

# Sets `paths` to what the lines of $1 name. A glob that matches nothing stays, and is then reported as missing.
expand() {
    local line IFS=
    paths=()
    while read -r line; do
        # A file that has this very name goes before those that the name would match.
        if [ -e "$line" ]; then
            paths+=("$line")
            continue
        fi
        # The bash of macOS would take it for *, and miss the deeper files.
        if [[ $line == *'**'* ]] && ! shopt -s globstar 2>/dev/null; then
            fail "bash $BASH_VERSION does not know **; name the directory, which is searched in depth"
        fi
        # shellcheck disable=SC2206
        paths+=($line)
    done <<<"${1//$'\r'/}"
}

# Names the build in the cache, by its sources and by the C library that it would be linked with.
key() {
    local sources libc
    sources=$(cd "$root" && find Cargo.toml Cargo.lock src -type f | LC_ALL=C sort | xargs cat | git hash-object --stdin)
    libc=$(getconf GNU_LIBC_VERSION 2>/dev/null || true)
    echo "key=fatbinkit-$RUNNER_OS-$RUNNER_ARCH-${libc// /}-$sources" >>"$GITHUB_OUTPUT"
}

build() {
    command -v cargo >/dev/null || fail "building fatbin takes Rust; install it first, or set the input 'package'"
    local cargo=(cargo) version
    if command -v rustup >/dev/null; then
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
        cargo=(rustup run --install "$version" cargo)
    fi
    "${cargo[@]}" install --locked --path "$root" --root "$prefix" --target-dir "$RUNNER_TEMP/fatbinkit-build"
}

unpack() {
    expand "$INPUT_PACKAGE"
    if [ "${#paths[@]}" != 1 ] || [ ! -f "${paths[0]}" ]; then
        fail "the input 'package' must name exactly one file"
    fi
    local unpacked program
    unpacked=$(mktemp -d "$prefix-XXXXXX")
    case ${paths[0]} in
        *.tar.gz) tar -xz -C "$unpacked" <"${paths[0]}" ;;
        *.whl | *.zip) python3 -m zipfile --extract "${paths[0]}" "$unpacked" ;;
        *) fail "the input 'package' must be a .whl, .tar.gz or .zip" ;;
    esac
    program=$(find "$unpacked" -type f \( -name fatbin -o -name fatbin.exe \) \( -path '*/bin/*' -o -path '*/scripts/*' \))
    [ -f "$program" ] || fail "the input 'package' holds no fatbin program"
    mkdir -p "$prefix/bin"
    chmod +x "$program"
    mv "$program" "$prefix/bin"
}

install() {
    rm -rf "$prefix"
    if [ -n "$INPUT_PACKAGE" ]; then unpack; else build; fi
}

check() {
    echo "$RUNNER_TEMP/fatbinkit/bin" >>"$GITHUB_PATH"
    expand "$INPUT_PATHS"
    [ "${#paths[@]}" != 0 ] || fail "the input 'paths' is empty"
    # An unset variable in the workflow gives an empty list.
    [ -n "$INPUT_ARCH$INPUT_CONFIG" ] || fail "the inputs 'arch' and 'config' are both empty"

    local report=$prefix/report.md messages=$prefix/messages status=0
    local command=("$prefix/bin/fatbin" check --require-arch --format github "--summary=$report")
    [ -z "$INPUT_ARCH" ] || command+=("--arch=$INPUT_ARCH")
    [ -z "$INPUT_CONFIG" ] || command+=("--config=$INPUT_CONFIG")
    set -o noglob
    # shellcheck disable=SC2206
    command+=(${INPUT_FLAGS//$'\r'/})

    # A check that cannot start writes no report.
    : >"$report"
    "${command[@]}" -- "${paths[@]}" 2>"$messages" || status=$?
    cat "$messages" >&2
    {
        printf '### fatbin check\n\n'
        cat "$report"
        # Indented, they are shown as text.
        printf '\n%s\n' "$(head -n 50 "$messages" | sed 's/^/    /')"
    } >>"$GITHUB_STEP_SUMMARY"
    return "$status"
}

case $1 in
    key | install | check) "$1" ;;
    *) exit 2 ;;
esac
