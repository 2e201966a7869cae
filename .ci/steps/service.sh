# The example service against an independent SMTP server, a real Prometheus and headless Chromium.
set -euo pipefail
source .ci/lib.sh

apt_install python3-aiosmtpd prometheus chromium chromium-driver
cargo build -p signup-service
# Debian's modules are visible only to Debian's Python, which need not be the first on PATH.
PYTHONPATH=tests/showcase timeout 900 /usr/bin/python3 -B -m unittest -v test_service test_prometheus test_page
