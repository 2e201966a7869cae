#!/usr/bin/env bash
# Runs the loom models, then changes each line that the proof relies on and expects one to fail.
set -euo pipefail

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
# With their old times, cargo would take the last mutant of an earlier run for a build of these files.
git ls-files -z --cached --others --exclude-standard | tar --null --files-from=- --ignore-failed-read -c | tar -x --touch -C "$copy"
export CARGO_TARGET_DIR="$PWD/target/loom" RUSTFLAGS="--cfg offhand_loom -A dead_code" RUST_BACKTRACE=0
cd "$copy"
# Loom itself is optimised, or the largest model takes minutes.
models() { cargo test -q -p offhand-core --lib --config 'profile.dev.package."*".opt-level=3' "$@"; }

models ::models::

# mutant FILE COMMENT REPLACEMENT MODEL: replaces the line that ends in `// COMMENT`.
mutant() {
    local file=executor-core/src/$1
    cp "$file" original.rs
    sed -i "s|^.* // $2\$|$3|" "$file"
    if cmp -s "$file" original.rs; then echo "no line of $file is marked \"$2\"" >&2; exit 1; fi
    models --no-run 2>build.log || { cat build.log >&2; exit 1; }
    if models "models::$4" >/dev/null 2>&1; then echo "$4 passes without \"$2\"" >&2; exit 1; fi
    echo "$4 fails without \"$2\", as it should"
    cp original.rs "$file"
}

mutant sync/idle.rs "The sender's fence." "" a_call_wakes_the_last_worker
mutant sync/idle.rs "The sleeper's fence." "" a_call_wakes_the_last_worker
mutant sync/idle.rs "The sleeper's second look." "let must_stay_awake = false;" a_call_wakes_the_last_worker
mutant sync/idle.rs "The searcher's fence." "" two_calls_that_block
mutant sync/idle.rs "The successor's wake-up." "" two_calls_that_block
mutant sync/flags.rs "The setter's fence." "" a_caller_waiting_for_room
mutant sync/flags.rs "The finisher's fence." "" a_caller_waiting_for_room
mutant sync/channel.rs "The receiver's race." "let passed = Ok::<(), ()>(self.head.store(head + 1, SeqCst));" two_receivers
mutant engine/state/mod.rs "The leaver's revocation." "" a_call_is_not_left_behind
mutant engine/state/mod.rs "The leaver's count." "let nothing_waits = true;" a_call_is_not_left_behind
mutant engine/state/mod.rs "The closer's revocation." "" a_call_is_run_or_refused
mutant task/state.rs "The awaiter's second look." "self.0.fetch_or(AWAITED, AcqRel); false" an_awaiter_is_woken
mutant task/state.rs "The publisher's ordering." "let swapped = self.0.compare_exchange(state.0, new, Relaxed, Relaxed);" an_awaiter_is_woken
mutant task/state.rs "The handle's race." "let swapped = Ok::<u32, u32>(self.0.fetch_sub(HANDLE, AcqRel));" an_output_is_dropped_once
mutant task/state.rs "The claim's race." "let is_alone = true;" one_of_two_threads
mutant task/state.rs "The release's ordering." "state = Snapshot(self.0.fetch_sub(owner as u32, Relaxed));" the_last_owner_frees
