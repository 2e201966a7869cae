#!/usr/bin/env bash
# The unsafe modules under AddressSanitizer, with its leak check, and ThreadSanitizer.
set -euo pipefail
source .ci/lib.sh

# Sanitizers are unstable, though the stable toolchain ships their runtimes.
export RUSTC_BOOTSTRAP=1
export STRESS_CALLS=50000 MODEL_SEEDS=30
export LSAN_OPTIONS="suppressions=$PWD/.ci/lean/not-leaks.txt"
host=$(rustc --print host-tuple)

# These two are too slow here, and smaller tests cover the same code.
skipped=(recursive_fork_and_join when_every_worker_feeds)
# The sanitizers' own memory would fail the memory tests.
skipped+=(memory::)
# In a forked child, the leak check misses the stacks of the parent's threads.
skipped+=(fork::)

sanitized() {
    local build=$1 flags=$2
    shift 2
    RUSTFLAGS=$flags .ci/lean/test.sh "$build" --quiet --target "$host" "$@" -- "${skipped[@]/#/--skip=}"
}

# A recycled cell is never freed, so only the second build can see one used after its end. Only the
# first has the recycler's own arithmetic.
sanitized address "-Zsanitizer=address"
sanitized address-no-recycling "-Zsanitizer=address --cfg offhand_no_recycling" --features exit

# ThreadSanitizer takes std's locks for races unless std is built with it too, which needs the source.
if [ ! -d "$(rustc --print sysroot)/lib/rustlib/src" ]; then
    version=$(rustc --version | cut -d' ' -f2)
    source_env=$(conda_env "rust-src-$version" "rust-src=$version")
    export __CARGO_TESTS_ONLY_SRC_ROOT="$source_env/lib/rustlib/src/rust/library"
fi
# It also holds a signal back for as long as the thread that gets it is parked.
skipped+=(sigterm::)
sanitized thread "-Zsanitizer=thread" -Zbuild-std
