# Remote tasks on a real RabbitMQ: the unit tests, the fault tests and the example.
set -euo pipefail
source .ci/lib.sh

apt_install procps
OFFHAND_RABBITMQ_HOME=$(conda_env rabbitmq rabbitmq-server=4.2.5)
export OFFHAND_RABBITMQ_HOME OFFHAND_RABBITMQ_DIR=$PWD/target/rabbitmq-ci OFFHAND_RABBITMQ_PORT=26100

stop_brokers() {
    scripts/rabbitmq.sh stop
    # A test stops the broker that it has to itself, unless the test was killed.
    OFFHAND_RABBITMQ_DIR=$OFFHAND_RABBITMQ_DIR-faults scripts/rabbitmq.sh stop
}
trap stop_brokers EXIT
stop_brokers

packages=(-p offhand-amqp -p offhand-broker-tests)
cargo test "${packages[@]}" --no-run
scripts/rabbitmq.sh start >/dev/null
timeout 1200 cargo test "${packages[@]}" -- --include-ignored --skip postgres:: --test-threads 3

# The example, as docs/rabbitmq.md runs it.
cargo build --all-features --example rabbitmq
example=${CARGO_TARGET_DIR:-target}/debug/examples/rabbitmq
OFFHAND_EXECUTORS_INVOICES_BROKER=$(scripts/rabbitmq.sh url)
export OFFHAND_EXECUTORS_INVOICES_BROKER
for _ in 1 2 3; do
    OFFHAND_EXECUTORS_INVOICES_ROLE=worker "$example" serve &
done
results=$(OFFHAND_EXECUTORS_INVOICES_ROLE=caller timeout 180 "$example") || true
kill $(jobs -p)
wait
echo "$results"
[ "$(grep -c 'rendered by process' <<<"$results")" = 12 ]
