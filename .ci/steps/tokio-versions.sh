#!/usr/bin/env bash
# How offhand recognises a tokio thread is no contract of tokio's. So those tests run on the oldest
# tokio that we allow, and on the newest.
set -euo pipefail

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files -z --cached --others --exclude-standard | tar --null --files-from=- --ignore-failed-read -c | tar -x -C "$copy"
export CARGO_TARGET_DIR="$PWD/target/tokio-versions"
oldest=$(sed -n 's/^tokio = { version = "\([0-9.]*\)".*/\1.0/p' executor-core/Cargo.toml)
cd "$copy/.ci/lean"
cp ../../Cargo.lock .

for update in "--precise $oldest" ""; do
    # shellcheck disable=SC2086
    cargo update --quiet -p tokio $update
    cargo tree --quiet --depth 0 -p tokio
    cargo test --quiet --features async-code --test async_code -- tokio_threads:: on_caller:: backpressure:: spawned::
done
