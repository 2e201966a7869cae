#!/usr/bin/env bash
# Every kind of executor, `async fn` and test scopes work with `default-features = false`.
set -euo pipefail

cargo test -p offhand --no-default-features --test kinds --test scope
