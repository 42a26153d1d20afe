#!/usr/bin/env bash
# two_ray_nodes.sh PYTHON_BIN RIGLOOP: runs ./sweep.toml on two nodes, and kills one in mid-run.
# For a network and process namespace of its own.
set -euo pipefail
ip link set lo up
[[ $(ip -o address show | awk '{ print $2 }' | sort -u) == lo ]]
export PATH=$1:$PATH HOME=$PWD RAY_USAGE_STATS_ENABLED=0
export RAY_health_check_period_ms=500 RAY_health_check_initial_delay_ms=0
echo '{}' >~/ray_bootstrap_config.yaml # With no such file, the head probes for a cloud provider.
RAY_TMPDIR=$(mktemp -d)
export RAY_TMPDIR
trap 'rm -rf "$RAY_TMPDIR"' EXIT

# On the doomed node a run never ends, so the kill is sure to catch one.
cat >node-program <<END
#!/bin/sh
[ -z "\${DOOMED:-}" ] || { touch "$PWD/caught"; exec sleep 600; }
while [ ! -e "$PWD/caught" ]; do sleep 0.1; done
exec "$2" "\$@"
END
chmod +x node-program

# Ray takes 127.0.0.1 to mean that it should look for the address that faces outwards.
node=(--node-ip-address=127.0.0.2 --num-cpus=1 --num-gpus=0 --object-store-memory=100000000)
ray start --head --port=6379 --include-dashboard=false --disable-usage-stats "${node[@]}" >&2
DOOMED=1 unshare --pid --fork --kill-child --mount-proc \
  ray start --block --address=127.0.0.2:6379 "${node[@]}" >&2 &
doomed=$!
(until [[ -e caught ]]; do sleep 0.1; done; kill -9 $doomed; touch killed) &
timeout 120 "$2" sweep sweep.toml --out ray --ray 127.0.0.2:6379 \
  --node-program "$PWD/node-program" --json
