#!/usr/bin/env bash
# A throw-away RabbitMQ on loopback, for trying and testing remote tasks.
set -euo pipefail

usage() {
    cat >&2 <<'END'
usage: scripts/rabbitmq.sh COMMAND

  start [NODES]    start one node, or a cluster of NODES, and print the `broker` setting
  stop             stop every node and delete its data
  url              print the `broker` setting
  kill N           end node N at once, keeping its data
  revive N...      start killed nodes again
  freeze N         suspend node N, which cuts it off from its clients and peers
  thaw N           let node N go on
  ctl N ARG...     run rabbitmqctl on node N

OFFHAND_RABBITMQ_HOME  a conda environment with rabbitmq-server; else it is taken from PATH
OFFHAND_RABBITMQ_DIR   where data and logs go (target/rabbitmq)
OFFHAND_RABBITMQ_PORT  P (25700): node N has amqp on P+N and amqps on P+10+N; P to P+39 are used
END
    exit 2
}

dir=${OFFHAND_RABBITMQ_DIR:-$(cd "$(dirname "$0")/.." && pwd)/target/rabbitmq}
[[ $dir = /* ]] || dir=$PWD/$dir
port=${OFFHAND_RABBITMQ_PORT:-25700}
if [ -n "${OFFHAND_RABBITMQ_HOME:-}" ]; then
    PATH=$OFFHAND_RABBITMQ_HOME/lib/rabbitmq/sbin:$OFFHAND_RABBITMQ_HOME/bin:$PATH
fi

# A port mapper of our own, so that no other Erlang node on this machine is seen or disturbed.
export ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$port
erlang_flags="+S 2:2 +SDcpu 1:1 +sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false"
erlang_flags+=" -kernel inet_dist_use_interface {127,0,0,1}"

fail() {
    echo "rabbitmq.sh: $*" >&2
    exit 1
}

listens() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# Prints the id in a pid file, if it still belongs to a process that was started for this folder.
pid_in() {
    local pid
    pid=$(cat "$1" 2>/dev/null) && ps -ww -o args= -p "$pid" | grep -qF -- "$dir" && echo "$pid"
}

signal() { kill "-$1" "$(pid_in "$dir/node$2/pid")" || fail "node $2 is not running"; }

end_process() {
    local pid
    pid=$(pid_in "$1") || return 0
    kill -KILL "$pid"
    while pid_in "$1" >/dev/null; do sleep 0.05; done
}

make_certificates() {
    local new_key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30)
    openssl req -x509 "${new_key[@]}" -subj "/CN=offhand test CA" \
        -keyout "$dir/ca.key" -out "$dir/ca.pem"
    for holder in server client; do
        openssl req -x509 "${new_key[@]}" -subj "/CN=offhand" -CA "$dir/ca.pem" -CAkey "$dir/ca.key" \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE \
            -keyout "$dir/$holder.key" -out "$dir/$holder.pem"
    done
}

configure() {
    local node=$1 nodes=$2 home=$dir/node$1
    mkdir -p "$home"
    echo '[rabbitmq_auth_mechanism_ssl].' >"$home/plugins"
    cat >"$home/rabbitmq.conf" <<END
listeners.tcp.1 = 127.0.0.1:$((port + node))
listeners.ssl.1 = 127.0.0.1:$((port + 10 + node))
ssl_options.cacertfile = $dir/ca.pem
ssl_options.certfile = $dir/server.pem
ssl_options.keyfile = $dir/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
ssl_cert_login_from = common_name
auth_mechanisms.1 = PLAIN
auth_mechanisms.2 = EXTERNAL
default_user = offhand
default_pass = throw-away
cluster_formation.peer_discovery_backend = classic_config
END
    for peer in $(seq "$nodes"); do
        echo "cluster_formation.classic_config.nodes.$peer = node$peer@localhost"
    done >>"$home/rabbitmq.conf"
    # By default these take one and three minutes, which is too long to watch in a test.
    cat >"$home/advanced.config" <<END
[{rabbit, [{channel_tick_interval, 1000}, {dead_letter_worker_publisher_confirm_timeout, 3000}]}].
END
}

launch() {
    local home=$dir/node$1
    # RABBITMQ_ALLOW_INPUT makes the start script exec the server, so that $! is the server.
    HOME=$dir RABBITMQ_ALLOW_INPUT=1 RABBITMQ_NODENAME=node$1@localhost \
        RABBITMQ_DIST_PORT=$((port + 20 + $1)) RABBITMQ_CONF_ENV_FILE=$home/env.conf \
        RABBITMQ_CONFIG_FILE=$home/rabbitmq.conf RABBITMQ_ADVANCED_CONFIG_FILE=$home/advanced.config \
        RABBITMQ_ENABLED_PLUGINS_FILE=$home/plugins RABBITMQ_MNESIA_BASE=$home/data \
        RABBITMQ_LOG_BASE=$home/log ERL_CRASH_DUMP=$home/crash.dump ERL_FLAGS=$erlang_flags \
        rabbitmq-server -noinput </dev/null >"$home/output" 2>&1 &
    echo $! >"$home/pid"
}

await_node() {
    local give_up=$((SECONDS + 300))
    until listens $((port + $1)) && listens $((port + 10 + $1)); do
        if ! kill -0 "$(cat "$dir/node$1/pid")" 2>/dev/null || ((SECONDS > give_up)); then
            tail -n 30 "$dir/node$1/output" >&2
            fail "node $1 did not start"
        fi
        sleep 0.2
    done
}

start() {
    local nodes=${1:-1}
    [[ $nodes = [1-9] ]] || usage
    command -v rabbitmq-server >/dev/null ||
        fail "no rabbitmq-server: install it (micromamba create -p DIR -c conda-forge rabbitmq-server)" \
            "and set OFFHAND_RABBITMQ_HOME=DIR"
    [ ! -e "$dir" ] || fail "$dir exists: run \`stop\` first, or set OFFHAND_RABBITMQ_DIR"
    ! listens "$port" || fail "port $port is in use: set OFFHAND_RABBITMQ_PORT"
    mkdir -p "$dir"
    echo "$nodes" >"$dir/nodes"
    trap stop EXIT
    make_certificates 2>"$dir/openssl.log" || fail "openssl failed: $(cat "$dir/openssl.log")"
    (umask 077 && openssl rand -hex 20 | tr -d '\n' >"$dir/.erlang.cookie")
    (exec -a "$dir/epmd" "$(erl -noinput -eval 'io:put_chars(os:getenv("BINDIR")), halt().')/epmd") \
        </dev/null >/dev/null 2>&1 &
    echo $! >"$dir/epmd.pid"
    # One after the other, so that each joins the first and none starts a cluster of its own.
    for node in $(seq "$nodes"); do
        configure "$node" "$nodes"
        launch "$node"
        await_node "$node"
    done
    trap - EXIT
    url
}

stop() {
    [ -e "$dir/nodes" ] || return 0
    for file in "$dir"/node*/pid "$dir/epmd.pid"; do end_process "$file"; done
    rm -rf "$dir"
}

url() {
    [ -e "$dir/nodes" ] || fail "nothing is running: run \`start\` first"
    for node in $(seq "$(cat "$dir/nodes")"); do
        echo "amqp://offhand:throw-away@127.0.0.1:$((port + node))"
    done | paste -sd, -
}

command=${1:-}
shift || usage
case $command:$# in
start:[01] | stop:0 | url:0) "$command" "$@" ;;
kill:1) end_process "$dir/node$1/pid" ;;
revive:[1-9])
    for node; do launch "$node"; done
    for node; do await_node "$node"; done
    ;;
freeze:1) signal STOP "$1" ;;
thaw:1) signal CONT "$1" ;;
ctl:[1-9]*)
    HOME=$dir ERL_FLAGS=$erlang_flags LC_ALL=C.UTF-8 RABBITMQ_CTL_DIST_PORT_MIN=$((port + 30)) \
        RABBITMQ_CTL_DIST_PORT_MAX=$((port + 39)) rabbitmqctl -n "node$1@localhost" "${@:2}"
    ;;
*) usage ;;
esac
