#!/usr/bin/env bash
# Prints the CPU time that `#[async_task]` adds to a debug build, for each annotated function.
# Usage: scripts/macro-build-cost.sh [FUNCTIONS [ROUNDS]]
set -euo pipefail

functions=${1:-200}
rounds=${2:-5}
root=$(cd "$(dirname "$0")/.." && pwd)
project="${CARGO_TARGET_DIR:-$root/target}/macro-build-cost"
export CARGO_TARGET_DIR="$project/target" CARGO_INCREMENTAL=0

# program ATTRIBUTE: four common shapes in turn, each called once.
program() {
    local calls="" i
    echo '#![allow(unused)] use std::sync::Arc; struct Service(usize);'
    for ((i = 0; i < functions; i++)); do
        case $((i % 4)) in
            0) echo "$1 fn f$i(n: u64) { println!(\"{}\", n + $i); }"; calls+="f$i(1);" ;;
            1) echo "$1 fn f$i(to: &str, body: String) -> std::io::Result<()> { std::fs::write(to, body) }"
               calls+="f$i(\"\", String::new());" ;;
            2) echo "impl Service { $1 fn f$i(self: &Arc<Self>, items: &[u8]) -> usize { self.0 + items.len() } }"
               calls+="service.f$i(&[]);" ;;
            3) echo "$1 async fn f$i(text: String) -> usize { text.len() + $i }"; calls+="f$i(String::new());" ;;
        esac
    done
    # Both programs link the library, so the difference is the attributes' alone.
    echo "#[offhand::enable_async] fn main() { let service = Arc::new(Service(0)); $calls }"
}

# cpu_ms PROGRAM: user and system time of compiling and linking it alone.
cpu_ms() {
    local TIMEFORMAT='%3U %3S'
    touch "src/bin/$1.rs"
    { time cargo build --quiet --bin "$1"; } 2>&1 | awk '{ print ($1 + $2) * 1000 }'
}

median() {
    printf '%s\n' "$@" | sort -n | sed -n "$((($# + 1) / 2))p"
}

mkdir -p "$project/src/bin"
cd "$project"
cp "$root/Cargo.lock" .
cat >Cargo.toml <<TOML
[package]
name = "macro-build-cost"
edition = "2024"

[dependencies]
offhand = { path = '$root' }

[workspace]
TOML
program "" >src/bin/plain.rs
program "#[offhand::async_task]" >src/bin/annotated.rs
cargo build --quiet

plain=() annotated=()
for ((round = 0; round < rounds; round++)); do
    plain+=("$(cpu_ms plain)")
    annotated+=("$(cpu_ms annotated)")
done
awk -v plain="$(median "${plain[@]}")" -v annotated="$(median "${annotated[@]}")" -v n="$functions" 'BEGIN {
    printf "%d functions: %d ms plain, %d ms annotated, %.1f ms more for each\n", n, plain, annotated, (annotated - plain) / n
}'
