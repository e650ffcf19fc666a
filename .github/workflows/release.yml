name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    uses: ./.github/workflows/ci.yml

  packages:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    steps:
      # The wheel takes the CMake module through a link, and the archives' text must not gain carriage returns.
      - run: git config --global core.symlinks true && git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: python -m pip install -r scripts/requirements-packages.txt
      - run: python scripts/build-packages.py ${{ matrix.target }}
      - run: python scripts/try-packages.py target/packages/*
      - name: Try the action with the wheel
        uses: ./
        with:
          package: target/packages/*.whl
          paths: samples/*.whl
          arch: "8.0"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/packages/*

  # A draft, for a maintainer to publish. Nothing goes to a package index.
  draft:
    if: github.ref_type == 'tag'
    needs: [tests, packages]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Compare the tag with the packages' version
        run: ls "fatbinkit-${GITHUB_REF_NAME#v}"-*.tar.gz
      - run: sha256sum -- fatbinkit-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- fatbinkit-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
