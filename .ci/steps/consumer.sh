#!/usr/bin/env bash
# A new crate outside the checkout, whose one dependency is offhand, runs the README's opening example:
# once from a git URL, and once from the packages that would be published.
set -euo pipefail

checkout=$PWD
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}/consumer")
export CARGO_TARGET_DIR
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# consume NAME DEPENDENCY [MORE MANIFEST]
consume() {
    cargo new --quiet --vcs none "$scratch/$1"
    printf 'offhand = %s\n%s\n' "$2" "${3:-}" >>"$scratch/$1/Cargo.toml"
    awk '/^```rust/ { inside = 1; next } inside && /^```/ { exit } inside' "$checkout/README.md" >"$scratch/$1/src/main.rs"
    (cd "$scratch/$1" && cargo run --quiet) | sort | diff - <(printf '%s@example.com: Hi\n' ann bob)
    echo "$1: the opening example ran"
}

consume from-git "{ git = \"file://$checkout\", rev = \"$(git rev-parse HEAD)\" }"

# The consumer below is the verification.
rm -rf "$CARGO_TARGET_DIR/package"
mapfile -t unpublished < <(cargo metadata --no-deps --format-version 1 | python3 -c '
import json, sys
for package in json.load(sys.stdin)["packages"]:
    if package["publish"] == []:
        print("--exclude=" + package["name"])')
cargo package --quiet --workspace "${unpublished[@]}" --allow-dirty --no-verify

patches='[patch.crates-io]'
for archive in "$CARGO_TARGET_DIR"/package/*.crate; do
    package=$(basename "$archive" .crate)
    tar -xzf "$archive" -C "$scratch"
    for licence in LICENSE-APACHE LICENSE-MIT; do cmp "$licence" "$scratch/$package/$licence"; done
    for bulk in tests benches .ci; do
        [ ! -e "$scratch/$package/$bulk" ] || { echo "$package carries $bulk"; exit 1; }
    done
    patches+=$'\n'"${package%-*} = { path = \"$scratch/$package\" }"
done
consume from-packages '"*"' "$patches"

# The brokers' packages have every file that they include, such as the schema.
(cd "$scratch/from-packages" && cargo check --quiet --features offhand/amqp,offhand/postgres)
