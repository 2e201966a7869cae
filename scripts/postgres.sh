#!/usr/bin/env bash
# A throw-away PostgreSQL cluster on loopback, for trying and testing durable calls.
set -euo pipefail

usage() {
    cat >&2 <<'END'
usage: scripts/postgres.sh COMMAND

  start [SETTING...]   make and start a cluster, and print its URL; a SETTING is name=value
  stop                 stop it and delete its data
  url                  print its URL
  psql [ARG...]        run psql on it
  kill                 end the server at once, keeping its data
  revive               start a killed server again
  follow PORT          make and start a standby of the cluster on PORT, and print its URL
  promote              make a standby the primary

OFFHAND_POSTGRES_HOME  the folder whose bin/ has initdb; else Debian's newest, or the one on PATH
OFFHAND_POSTGRES_PORT  its port (25800)
OFFHAND_POSTGRES_DIR   where data and logs go (offhand-postgres-PORT in the temporary folder)
END
    exit 2
}

port=${OFFHAND_POSTGRES_PORT:-25800}
# The server refuses to run as root, and another user may not be able to enter the checkout.
dir=${OFFHAND_POSTGRES_DIR:-${TMPDIR:-/tmp}/offhand-postgres-$port}
[[ $dir = /* ]] || dir=$PWD/$dir
home=${OFFHAND_POSTGRES_HOME:-$(printf '%s\n' /usr/lib/postgresql/* | sort -V | tail -n 1)}
PATH=$home/bin:$PATH

fail() {
    echo "postgres.sh: $*" >&2
    exit 1
}

as_owner() {
    if [ "$(id -u)" = 0 ]; then
        (cd "$dir" && setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@")
    else
        "$@"
    fi
}

make_folder() {
    command -v initdb >/dev/null ||
        fail "no initdb: install PostgreSQL 14 or later (apt-get install postgresql, or" \
            "micromamba create -p DIR -c conda-forge postgresql and set OFFHAND_POSTGRES_HOME=DIR)"
    [ ! -e "$dir" ] || fail "$dir exists: run \`stop\` first, or set OFFHAND_POSTGRES_DIR"
    mkdir -p "$dir"
    echo throw-away >"$dir/password"
    [ "$(id -u)" != 0 ] || chown -R nobody "$dir"
    trap stop EXIT
}

start() {
    make_folder
    as_owner initdb --pgdata "$dir/data" --username offhand --pwfile "$dir/password" --auth scram-sha-256 \
        --encoding UTF8 --no-locale --no-sync >/dev/null
    configure_and_start "$@"
}

follow() {
    make_folder
    as_owner pg_basebackup --dbname "postgres://offhand:throw-away@127.0.0.1:$1" --pgdata "$dir/data" \
        --write-recovery-conf --checkpoint fast --no-sync
    configure_and_start
}

promote() {
    as_owner pg_ctl promote --pgdata "$dir/data" --timeout 300 --silent
}

configure_and_start() {
    printf '%s\n' "port=$port" "listen_addresses='127.0.0.1'" "unix_socket_directories=''" "$@" \
        >>"$dir/data/postgresql.conf"
    revive
    trap - EXIT
    url
}

revive() {
    as_owner pg_ctl start --pgdata "$dir/data" --log "$dir/log" --timeout 300 --silent </dev/null ||
        fail "the server did not start (is port $port in use?): $(tail -n 5 "$dir/log")"
}

kill_server() {
    as_owner pg_ctl stop --pgdata "$dir/data" --mode immediate --silent
}

stop() {
    [ -e "$dir/password" ] || return 0
    [ ! -e "$dir/data/postmaster.pid" ] || kill_server 2>/dev/null || true
    rm -rf "$dir"
}

url() {
    [ -e "$dir/password" ] || fail "nothing is running: run \`start\` first"
    echo "postgres://offhand:throw-away@127.0.0.1:$port/postgres"
}

command=${1:-}
shift || usage
case $command:$# in
start:* | stop:0 | url:0 | revive:0 | follow:1 | promote:0) "$command" "$@" ;;
kill:0) kill_server ;;
psql:*)
    url=$(url)
    exec psql --no-psqlrc "$url" "$@"
    ;;
*) usage ;;
esac
