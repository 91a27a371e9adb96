# A tag such as v0.1.0 publishes the wheel and the archive. A run by hand only builds them.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - name: Build and try the wheel and the archive
        run: PATH="$RUNNER_TEMP/bin:$PATH" scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: build/release/dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: dist
      - name: Check that the tag is the project's version
        run: ls "gpudiag-${GITHUB_REF_NAME#v}"-*.whl
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum gpudiag-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes gpudiag-* SHA256SUMS
