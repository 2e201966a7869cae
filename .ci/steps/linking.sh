#!/usr/bin/env bash
# However a program is linked, a call reaches the executor that it names or fails with a hint. It never runs elsewhere.
set -euo pipefail

fixtures=tests/startup/linking
target="${CARGO_TARGET_DIR:-target}/linking"
cp Cargo.lock "$fixtures/"

# expect STATUS PATTERN COMMAND...
expect() {
    local wanted=$1 pattern=$2 status=0 output
    shift 2
    output=$(timeout 60 "$@" 2>&1) || status=$?
    if [ "$status" != "$wanted" ] || ! [[ $output =~ $pattern ]]; then
        printf '%s\nended with %s, and should end with %s and match: %s\n%s\n' "$*" "$status" "$wanted" "$pattern" "$output"
        return 1
    fi
    echo "$output"
}

for profile in dev release; do
    cargo build --quiet --manifest-path "$fixtures/Cargo.toml" --target-dir "$target" --profile "$profile"
    built="$target/${profile/dev/debug}"
    expect 1 'there is no `io`.*use that_crate as _;' "$built/listed"
    expect 0 '^named: ran on io-1$' "$built/named"
    expect 0 '^early: Unavailable: .*Registration is unavailable' "$built/early"
    expect 0 '^early: ran on io-1$' env WITH_BUILDER=1 "$built/early"
    expect 0 '^host: ran on io-1.plugin: Unavailable: .*there is no `io`' "$built/host" "$built/libplugin.so"

    cc "$fixtures/archive/main.c" "$built/libarchive.a" -lm -o "$built/picked"
    expect 0 '^archive: (ran on io-1$|Unavailable: .*there is no `io`)' "$built/picked"
    cc "$fixtures/archive/main.c" -Wl,--whole-archive "$built/libarchive.a" -Wl,--no-whole-archive -lm -o "$built/whole"
    expect 0 '^archive: ran on io-1$' "$built/whole"
done
