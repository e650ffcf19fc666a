name: CI

on:
  push:
    branches: [main]
  pull_request:
  # The release workflow runs all this for a tag.
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # The reference tools are installed from Debian 12's packages.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - name: Install what the tool installer needs
        run: |
          apt-get update -qq
          apt-get install -y -qq python3-pip python3-venv
          rustup component add clippy rustfmt
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  # These take too long for .ci/run.
  other-systems:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: |
          apt-get update -qq
          apt-get install -y -qq python3-venv lld-19 llvm-19 qemu-user wine wine64 gcc-mingw-w64-x86-64-win32
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/try-other-systems.sh "$RUNNER_TEMP/other-systems"

  # The action builds the program from this checkout, on each system itself.
  action:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          paths: samples/*.whl
          arch: "8.0"
