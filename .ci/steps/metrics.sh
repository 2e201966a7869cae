#!/bin/bash
# The tests of the `metrics` feature, which `cargo test` leaves out.
set -euo pipefail

cargo test -p offhand --features metrics --lib --test observe metrics
cargo test -p offhand --features metrics --doc -- metrics observing
