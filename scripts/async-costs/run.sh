#!/usr/bin/env bash
# Measures what the `tokio` feature and a lightweight call cost, in release builds on Linux.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
project="$root/target/async-costs"
mkdir -p "$project/src"
cp "$root/scripts/async-costs/main.rs" "$project/src"
cp "$root/Cargo.lock" "$project"
cd "$project"
cat > Cargo.toml <<TOML
[package]
name = "async-costs"
edition = "2024"

[workspace]

[features]
default = ["offhand/tokio"]
full = ["default", "dep:tokio"]

[dependencies]
offhand = { path = "../..", default-features = false }
tokio = { version = "1", optional = true, features = ["full"] }
TOML

# ranked RANK RUNS [ARGUMENT]: of each figure that the program prints, the RANKth lowest.
ranked() {
    for _ in $(seq "$2"); do target/release/async-costs "${@:3}"; done > runs.txt
    for column in $(seq "$(head -1 runs.txt | wc -w)"); do
        cut -d' ' -f"$column" runs.txt | sort -n | sed -n "$1p"
    done | xargs
}

echo "features, lowest of 301 runs: threads, new descriptors, first call in µs, resident KiB"
for features in --no-default-features --features=default --features=full; do
    cargo build --quiet --release --target-dir target "$features"
    echo "$features: $(ranked 1 301)"
done

echo "calls that sleep a second, median of 5 runs: ms for all, bytes each beyond the future"
for calls in 10000 100000; do
    echo "$calls: $(ranked 3 5 "$calls")"
done
