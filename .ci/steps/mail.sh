# The `mail` example against an independent SMTP server.
set -euo pipefail
source .ci/lib.sh

apt_install python3-aiosmtpd
cargo build --example mail
# Debian's modules are visible only to Debian's Python, which need not be the first on PATH.
PYTHONPATH=tests/showcase timeout 600 /usr/bin/python3 -B -m unittest -v test_mail
