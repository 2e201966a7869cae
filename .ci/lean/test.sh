#!/usr/bin/env bash
# test.sh BUILD ARG...: `cargo test` on this folder's package, at the versions in the root's lock
# file. Each BUILD has its own target folder, so that differing flags cause no rebuild.
set -euo pipefail
build=$1
shift
cp Cargo.lock .ci/lean/
exec cargo test --manifest-path .ci/lean/Cargo.toml --target-dir "target/lean/$build" "$@"
