#!/bin/sh
# Usage: try-image.sh LOOP [BUILD OPTION ...]. Builds the image, and has its server trace an apical loop,
# as confined as under Compose and with no network. ENGINE is docker, or podman.
set -eu
engine=${ENGINE:-docker}
loop=$(realpath "$1")
shift

$engine build --tag echofuse-trial "$@" "$(dirname "$0")/.."
container=$($engine run --detach --rm --read-only --cap-drop ALL --security-opt no-new-privileges \
  --network none --volume "$loop:/loop:ro" echofuse-trial)
trap '$engine stop "$container" >/dev/null' EXIT

$engine exec --interactive "$container" python - <<'PYTHON'
import os
import subprocess
from pathlib import Path

import httpx2

assert os.getuid() != 0 and os.statvfs("/opt/echofuse").f_flag & os.ST_RDONLY
subprocess.run("echofuse users add trial --role researcher --no-password".split(), check=True)
token = subprocess.check_output(["echofuse", "token", "trial"], text=True).strip()
site = httpx2.Client(
    base_url="http://127.0.0.1:8000/api/v1",
    headers={"Authorization": f"Bearer {token}"},
    transport=httpx2.HTTPTransport(retries=10),  # until the server listens
    timeout=300,
)
loop = site.post("/loops", files={"file": Path("/loop").read_bytes()}).raise_for_status().json()
job = site.post("/jobs", json={"kind": "trace", "params": {"loop_id": loop["id"]}}).json()
while job["state"] in ("queued", "running"):
    job = site.get(f"/jobs/{job['id']}?wait=30").json()
assert job["state"] == "succeeded", job["error"]
print(f"User {os.getuid()} traced it: {job['result']['verdict']}, GLS {job['result']['gls']:.1f}%")
PYTHON
