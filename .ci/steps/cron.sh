#!/usr/bin/env bash
# The tests of the `cron` feature, which `cargo test` leaves out.
set -euo pipefail

cargo test -p offhand --features cron --test cron
cargo test -p offhand --features cron --doc -- cron
