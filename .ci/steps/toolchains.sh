#!/usr/bin/env bash
# The libraries compile on the minimum Rust version, for this machine and for Windows.
set -euo pipefail
source .ci/lib.sh

minimum=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
windows=x86_64-pc-windows-msvc
PATH="$(conda_env "rust-$minimum" "rust=$minimum" "rust-std-$windows=$minimum")/bin:$PATH"
rustc --version | grep -F "rustc $minimum."

export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/minimum"
cargo check --quiet --locked -p offhand --all-features
# Without `amqp`, whose TLS needs a C compiler for Windows.
cargo check --quiet --locked -p offhand --features cron,metrics --target "$windows"
