# Remote tasks on a real PostgreSQL: the unit tests, the fault tests and the example.
set -euo pipefail
source .ci/lib.sh

apt_install postgresql faketime procps
export OFFHAND_POSTGRES_PORT=26400
unset OFFHAND_POSTGRES_DIR

stop_servers() {
    scripts/postgres.sh stop
    # A test stops the server that it has to itself, unless the test was killed.
    for offset in {50..69}; do
        OFFHAND_POSTGRES_PORT=$((OFFHAND_POSTGRES_PORT + offset)) scripts/postgres.sh stop
    done
}
trap stop_servers EXIT
stop_servers

packages=(-p offhand-remote -p offhand-postgres -p offhand-broker-tests)
cargo test "${packages[@]}" --no-run
# Most tests spend their time waiting, so many run at once, each with a few connections for each process.
url=$(scripts/postgres.sh start max_connections=300)
timeout 1200 cargo test "${packages[@]}" -- --include-ignored --skip rabbitmq:: --test-threads 6

# The example, as docs/postgres.md runs it.
cargo build -p offhand-postgres-example
output=$(OFFHAND_EXECUTORS_MAIL_BROKER=$url timeout 180 cargo run -q -p offhand-postgres-example)
echo "$output"
# The worker and the operator print side by side, so the lines are sorted.
diff <(sed 's/^failed: .*\(order 3 has no valid address\).*/failed: \1/' <<<"$output" | sort) - <<'END'
confirmed order 1 to ann@example.com
confirmed order 3 to cleo@example.com
failed: order 3 has no valid address
put back 1
END
