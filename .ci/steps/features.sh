#!/usr/bin/env bash
# The tests of the features that `cargo test` leaves out.
set -euo pipefail

features=(--features cron,metrics,serde)
cargo test "${features[@]}" --lib --test observe -- metrics serialised schedule cron
cargo test "${features[@]}" --test cron --test schedules -- --include-ignored

# Each broker's feature works without the other's, and without the default features. None of this needs a server.
for broker in amqp postgres; do
    cargo clippy --locked --no-default-features --features "$broker" -- -D warnings
done
cargo test --features postgres --test macros --test settings -- remote brokers
cargo test -p offhand-postgres-example --doc
