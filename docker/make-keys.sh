#!/bin/sh
# Makes the lab's credentials at first start. Each role has a volume, so a container gets only its own.
set -eu
[ ! -e /keys/server/complete ] || exit 0
made=$(mktemp -d)/keys
rigloop credentials "$made" --host server "$@"
cp -R "$made"/* /keys
touch /keys/server/complete
