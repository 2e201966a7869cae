#!/usr/bin/env bash
# The tests of the features that `cargo test` leaves out.
set -euo pipefail

features=(--features cron,metrics,serde)
cargo test "${features[@]}" --lib --test observe -- metrics serialised schedule cron
cargo test "${features[@]}" --test cron --test schedules -- --include-ignored
