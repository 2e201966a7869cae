#!/usr/bin/env bash
# The libraries compile on their minimum Rust versions, for this machine and for Windows.
set -euo pipefail
source .ci/lib.sh

windows=x86_64-pc-windows-msvc
target=${CARGO_TARGET_DIR:-target}

# check MANIFEST FEATURES: uses the `rust-version` of that manifest.
check() {
    local minimum
    minimum=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' "$1")
    PATH="$(conda_env "rust-$minimum" "rust=$minimum" "rust-std-$windows=$minimum")/bin:$PATH"
    rustc --version | grep -F "rustc $minimum."

    export CARGO_TARGET_DIR="$target/minimum-$minimum"
    cargo check --quiet --locked -p offhand --features "$2"
    cargo check --quiet --locked -p offhand --features "$2" --target "$windows"
}

check Cargo.toml amqp,cron,metrics,serde
# The feature `postgres` has a later minimum of its own.
check executor-postgres/Cargo.toml postgres
