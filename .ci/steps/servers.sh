# Real axum and actix-web servers that get SIGTERM under load.
set -euo pipefail

cargo test -p offhand-server-tests --no-run
timeout 600 cargo test -p offhand-server-tests
