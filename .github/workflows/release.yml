# A tag such as v0.1.0 builds, tries and publishes everything. A manual run only builds and tries.
name: release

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
  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "v$(cargo pkgid plait-cli | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - run: cargo test --locked
      - run: cargo package --workspace --exclude plait-python --locked
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: python-source
          path: dist

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Programs are built on the oldest Ubuntu at hand, so that they need no new C library.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: plait-${{ matrix.target }}
      PROGRAM: target/release/plait${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup update stable
      - run: python scripts/notices.py > LICENSE-THIRD-PARTY
      - name: Build and try the program
        run: |
          cargo build --release --locked --bin plait
          "$PROGRAM" search AUTH-417 --in examples/kb
          mkdir -p "$NAME/completions"
          cp "$PROGRAM" README.md LICENSE-* "$NAME"
          for shell in bash zsh fish powershell; do
            "$PROGRAM" completions "$shell" > "$NAME/completions/plait.$shell"
          done
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out dist --target-dir target/wheel
      - run: python scripts/check_installs.py --only wheel --wheel dist/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: python-${{ matrix.target }}
          path: dist
      - uses: actions/upload-artifact@v4
        with:
          name: program-${{ matrix.target }}
          path: ${{ env.NAME }}.tar.gz

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag plait .
      - run: docker run --rm -v "$PWD/examples/kb:/kb:ro" plait search AUTH-417 --in /kb

  pypi:
    if: github.event_name == 'push'
    needs: [source, build, image]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: python-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  crates:
    if: github.event_name == 'push'
    needs: [source, build, image]
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      # After five new crates, crates.io takes one every ten minutes. A rerun skips what is there.
      - name: Publish each crate after those that it uses
        run: |
          for crate in plait-{core,text,models,store,cluster,search,eval,server,cli}; do
            cargo info --registry crates-io "$crate@${GITHUB_REF_NAME#v}" && continue
            cargo publish --locked -p "$crate" || { sleep 600 && cargo publish --locked -p "$crate"; }
          done
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}

  github:
    if: github.event_name == 'push'
    needs: [source, build, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: program-*
          merge-multiple: true
      - run: sha256sum plait-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --generate-notes plait-*.tar.gz SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
