#!/usr/bin/env bash
# The expansions add no warning under pedantic clippy, hide none of the user's, and work under a renamed dependency.
set -euo pipefail

downstream=(--quiet --manifest-path tests/macros/downstream/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-target}/downstream")
cp Cargo.lock tests/macros/downstream/
cargo clippy "${downstream[@]}" -- -D warnings
[ "$(cargo run "${downstream[@]}")" = drained ]
