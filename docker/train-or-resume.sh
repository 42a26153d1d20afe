#!/bin/sh
# EXPERIMENT [FLAG...]: trains on the rig's server, and carries on after a restart.
set -eu
out=/runs/$(basename "$1" .toml)
[ ! -e "$out/checkpoint.bin" ] || set -- "$@" --resume
exec rigloop train "$@" --server=server:50051 --out="$out"
