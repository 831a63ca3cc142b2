# Tests, builds and tries the packages on each real platform. A tag such as `v0.2.0` also drafts a
# release with them. docs/releasing.md says how to publish it.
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
  platform:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: "22"
      - name: Install the tools
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET"
          rustup default stable
          python -m pip install --requirement .release/requirements.txt
      - name: Run the whole test suite
        run: cargo test --locked --no-fail-fast --target "$TARGET"
      - name: Build the packages
        run: python .release/package.py --out packages build "$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: platform-${{ matrix.target }}
          path: packages
      - name: Install each package, and do the main job with it
        run: |
          python .release/package.py --out packages finish --homepage "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --download-url unused
          python .release/try_packages.py packages

  draft:
    if: github.ref_type == 'tag'
    needs: platform
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: platform-*
          merge-multiple: true
          path: packages
      - name: Check that the tag names the version in Cargo.toml
        run: test -f "packages/skillstow-${GITHUB_REF_NAME#v}-x86_64-unknown-linux-gnu.tar.gz"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          homepage=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          python3 .release/package.py --out packages finish --homepage "$homepage" --download-url "$homepage/releases/download/$GITHUB_REF_NAME"
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file docs/CHANGELOG.md packages/*
