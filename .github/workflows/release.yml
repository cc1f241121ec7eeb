# Builds a wheel for each platform and PyTorch, and attaches them to a draft of the tag's release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-22.04, macos-15]
        torch: ["2.11.0", "2.12.0", "2.13.0", "2.14.0", "2.15.0", "2.16.0"]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/release ${{ matrix.torch }}
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}-${{ matrix.torch }}
          path: dist/*.whl

  draft:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" ./*.whl
        env:
          GH_TOKEN: ${{ github.token }}
