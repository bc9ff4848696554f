# Publishes the site to GitHub Pages, and builds the wheels as artifacts of the run. It uploads to no package index.
# The repository's Pages source must be set to GitHub Actions.
name: Publish

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: publish

jobs:
  site:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Build the site
        run: |
          rustup update stable
          scripts/build --site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: dist
      - name: Keep the packed site for the wheels
        uses: actions/upload-artifact@v4
        with:
          name: packed-site
          path: target/site.tar.gz

  pages:
    needs: site
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4

  wheel:
    needs: site
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: packed-site
          path: target
      - uses: PyO3/maturin-action@v1
        with:
          working-directory: src/python
          rust-toolchain: stable
          # Cluster nodes often run an old C library.
          manylinux: "2014"
          args: --release --locked --out ../../wheels
      - name: Try the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --no-index wheels/*.whl
          "$RUNNER_TEMP/venv/bin/ridgepoint" example -o example.json
          "$RUNNER_TEMP/venv/bin/python" -c 'import ridgepoint; print(ridgepoint.analyze("example.json"))'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: wheels
