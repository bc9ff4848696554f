# shellcheck shell=bash
# Sourced by the other scripts. Each `need_` function uses the tools on the path, or installs what is missing.

# Where the user called from, for paths in arguments.
export RIDGEPOINT_CALLED_FROM=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

readonly TOOLS="${XDG_CACHE_HOME:-$HOME/.cache}/ridgepoint"
readonly WASM_TARGET=wasm32-unknown-unknown
# conda-forge has a compiler and a wasm32 library of this same version.
readonly CONDA_RUST=1.96.0
readonly TRUNK_VERSION=0.21.14
readonly HTA_VERSION=0.5.0

# conda's cargo must come before rustup's, or it would call rustup's rustc.
export PATH="$TOOLS/rust/bin:$TOOLS/bin:$PATH"
export TRUNK_SKIP_VERSION_CHECK=true

have() { command -v "$1" >/dev/null; }
say() { printf '==> %s\n' "$*" >&2; }
die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the comment at the top of the calling script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "scripts/$(basename "$0")"; }

# conda_install ENVIRONMENT PACKAGE...
conda_install() {
  local prefix="$TOOLS/$1" manager action=create
  shift
  [[ -d $prefix/conda-meta ]] && action=install
  for manager in micromamba mamba conda; do
    if have "$manager"; then
      say "Installing $* into $prefix"
      "$manager" "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
      return
    fi
  done
  return 1
}

# conda_program PACKAGE PROGRAM, in an environment of its own so that its libraries' programs stay off the path.
conda_program() {
  conda_install "$1" "$1" && mkdir -p "$TOOLS/bin" && ln -sf "$TOOLS/$1/bin/$2" "$TOOLS/bin/$2"
}

apt_install() {
  local as_root=()
  have apt-get || return 1
  if ((EUID != 0)); then
    have sudo || return 1
    as_root=(sudo)
  fi
  say "Installing $* with apt-get"
  ${as_root[@]+"${as_root[@]}"} apt-get update -qq >&2 &&
    ${as_root[@]+"${as_root[@]}"} env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >&2
}

cargo_install() {
  say "Building $1 into $TOOLS/bin"
  cargo install --quiet --locked --debug --force --root "$TOOLS" "$@"
}

rust_is_recent() {
  local wanted found
  wanted=$(sed -n 's/^rust-version = "1\.\([0-9]*\).*/\1/p' Cargo.toml)
  found=$(rustc --version 2>/dev/null | cut -d. -f2)
  ((${found:-0} >= wanted))
}

rust_is_ready() { rust_is_recent && [[ -d $(rustc --print target-libdir --target "$WASM_TARGET") ]]; }

install_pinned_rust() { conda_install rust "rust=$CONDA_RUST" "rust-std-$WASM_TARGET=$CONDA_RUST" && hash -r; }

need_rust() {
  rust_is_ready && return
  rust_is_recent && have rustup && rustup target add "$WASM_TARGET" && rust_is_ready && return
  install_pinned_rust && rust_is_ready && return
  die "Rust $(grep ^rust-version Cargo.toml | cut -d'"' -f2) or later with the $WASM_TARGET target is missing." \
    "Run 'rustup update && rustup target add $WASM_TARGET', or put micromamba, mamba or conda on the path."
}

need_wasm_tools() {
  need_rust
  have trunk || conda_program trunk trunk || cargo_install trunk --version "$TRUNK_VERSION" ||
    die "Trunk is missing. Run 'cargo install --locked trunk'."
  have wasm-opt || conda_program binaryen wasm-opt || cargo_install wasm-opt ||
    die "wasm-opt is missing. Install Binaryen."

  # The tool and the crate must have the same version.
  local version
  version=$(sed -n 's/^wasm-bindgen = { version = "=\([0-9.]*\)".*/\1/p' Cargo.toml)
  if [[ $(wasm-bindgen --version 2>/dev/null) != "wasm-bindgen $version" ]] || ! have wasm-bindgen-test-runner; then
    cargo_install wasm-bindgen-cli --version "$version" --bin wasm-bindgen --bin wasm-bindgen-test-runner
    hash -r
  fi
  cargo fetch --locked --quiet
}

need_maturin() {
  have maturin || conda_program maturin maturin || cargo_install maturin --no-default-features ||
    die "maturin is missing. Run 'pip install maturin'."
}

need_node() {
  have npm || { conda_install node nodejs && PATH="$TOOLS/node/bin:$PATH"; } ||
    die "Node.js 20.19 or later, with npm, is missing."
  if [[ ! tests/node_modules/.package-lock.json -nt tests/package-lock.json ]]; then
    say "Installing the test packages"
    npm ci --prefix tests --no-audit --no-fund >&2
  fi
}

need_browser() {
  need_node
  node tests/support/find-chromium.mjs >/dev/null || apt_install chromium ||
    die "Chromium is missing. Put it on the path, or set CHROMIUM to a Chromium or Chrome program."
}

need_firefox() {
  have "${FIREFOX:-firefox-esr}" || have firefox || apt_install firefox-esr ||
    die "Firefox is missing. Put it on the path, or set FIREFOX to its program."
}

need_linters() {
  need_rust
  need_node
  { cargo clippy --version && cargo fmt --version; } &>/dev/null || rustup component add clippy rustfmt ||
    die "clippy or rustfmt is missing."
  have shellcheck || conda_program shellcheck shellcheck || apt_install shellcheck || die "ShellCheck is missing."
  have actionlint || conda_program actionlint actionlint || die "actionlint is missing. Put it, or conda, on the path."
}

# HolisticTraceAnalysis, which the benchmark compares the command with. It does not work with pandas 3.
need_hta() {
  "$TOOLS/hta/bin/python" -c 'import hta.trace_analysis' 2>/dev/null && return
  say "Installing HolisticTraceAnalysis into $TOOLS/hta"
  python3 -m venv "$TOOLS/hta" || die "Python 3 with its venv module is missing."
  "$TOOLS/hta/bin/pip" install --quiet "HolisticTraceAnalysis==$HTA_VERSION" 'pandas<3' >&2
}
