name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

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

  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked
      - name: Run the main job
        run: target/release/fatbin check samples/libdemo.so --arch 8.0
      - run: pipx run maturin build --release --locked --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: fatbin-${{ matrix.os }}
          path: |
            target/release/fatbin
            target/release/fatbin.exe
            dist/*.whl
            man
            completions
