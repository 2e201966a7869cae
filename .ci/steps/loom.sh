#!/usr/bin/env bash
# Runs the loom models, then takes out each line that the proof relies on and expects one to fail.
set -euo pipefail

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files -z --cached --others --exclude-standard | tar --null --files-from=- --ignore-failed-read -c | tar -x -C "$copy"
export CARGO_TARGET_DIR="$PWD/target/loom" RUSTFLAGS="--cfg offhand_loom" RUST_BACKTRACE=0
cd "$copy"
models() { cargo test -q -p offhand-core --lib "$@"; }

models sync::models

# mutant FILE COMMENT REPLACEMENT MODEL: replaces the line that ends in `// COMMENT`.
mutant() {
    local file=executor-core/src/sync/$1
    cp "$file" original.rs
    sed -i "s|^.* // $2\$|$3|" "$file"
    if cmp -s "$file" original.rs; then echo "no line of $file is marked \"$2\"" >&2; exit 1; fi
    models --no-run 2>build.log || { cat build.log >&2; exit 1; }
    if models "$4" >/dev/null 2>&1; then echo "$4 passes without \"$2\"" >&2; exit 1; fi
    echo "$4 fails without \"$2\", as it should"
    cp original.rs "$file"
}

mutant mod.rs "the caller's" "" a_call_wakes_the_last_worker_going_idle
mutant mod.rs "the sleeper's" "" a_call_wakes_the_last_worker_going_idle
mutant mod.rs "the sleeper's second look" "let must_stay_awake = false;" a_call_wakes_the_last_worker_going_idle
mutant mod.rs "the searcher's" "" two_calls_that_block_get_two_workers
mutant models.rs "the successor" "" two_calls_that_block_get_two_workers
mutant models.rs "the leaver's revocation" "" a_call_is_not_left_behind_by_the_last_worker_retiring
mutant models.rs "the leaver's count" "let nothing_waits = true;" a_call_is_not_left_behind_by_the_last_worker_retiring
mutant models.rs "the closer's revocation" "" a_call_is_run_or_refused_at_shutdown
mutant channel.rs "the receiver's race" "let passed = Ok::<(), ()>(self.head.store(head + 1, SeqCst));" two_receivers
mutant mod.rs "the alerter's" "" a_caller_waiting_for_room_sees_a_finish_or_is_seen
mutant mod.rs "the finisher's" "" a_caller_waiting_for_room_sees_a_finish_or_is_seen
