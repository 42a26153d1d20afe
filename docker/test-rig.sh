#!/usr/bin/env bash
# Kills a trainer that is driving the emulated card, then cuts another's network. Exits with 0 only
# if the card's output goes to zero and its amplifier off, each time. Arguments go to `compose up`.
set -euo pipefail
export COMPOSE_FILE
COMPOSE_FILE=$(dirname "${BASH_SOURCE[0]}")/compose.test.yaml
export COMPOSE_PROJECT_NAME=rigloop-test-$$
trap 'docker compose down --volumes --timeout 1 2>/dev/null' EXIT

shows() { docker compose exec -T server rigloop "${@:2}" --json | grep -Eq "$1"; }
driven() { shows '"state": ?"armed"' status && shows '"enabled": ?true' card q2_usb-0; }
safe() {
  shows '"volts": ?-?0\.0,' card q2_usb-0 && shows '"enabled": ?false' card q2_usb-0 &&
    shows '"holder": ?null' status
}

# within SECONDS CONDITION WHEN
within() {
  local deadline=$((SECONDS + $1))
  until "$2"; do
    if ((SECONDS > deadline)); then
      docker compose logs >&2
      echo "FAILED: the rig was not $2 within $1 s $3"
      exit 1
    fi
    sleep 0.2
  done
  echo "ok: the rig is $2 $3"
}

docker compose up --detach "$@" trainer
within 60 driven "under a trainer"
docker compose kill trainer
within 5 safe "after the trainer was killed"

docker start "$(docker compose ps --all --quiet trainer)" >/dev/null
within 60 driven "under a second trainer"
docker network disconnect "${COMPOSE_PROJECT_NAME}_default" "$(docker compose ps --quiet trainer)"
within 5 safe "after the trainer was disconnected"
