#!/usr/bin/env bash
# The tests that are too slow for `cargo test`.
set -euo pipefail

# These mostly wait out the 30 s rule, so they run side by side.
cargo test --test exit --test scope --test call_options -- --ignored --test-threads 16

STRESS_CALLS=2000000 .ci/lean/test.sh plain --release --test stress -- --include-ignored --show-output
MODEL_SEEDS=2000 .ci/lean/test.sh plain --release --test faults -- --include-ignored
MODEL_SEEDS=1000 .ci/lean/test.sh plain --release --test call_options
