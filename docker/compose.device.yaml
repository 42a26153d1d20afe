# Overrides compose.rig.yaml for a real card. docs/docker.md lists the variables.
services:
  server:
    command: serve /rig.toml --listen=0.0.0.0:50051 --credentials=/keys/server
    devices: ["${RIGLOOP_DEVICE:?name the card, such as /dev/comedi0}"]
    group_add: ["${RIGLOOP_DEVICE_GROUP:?give the number of the group that may open the card}"]
    ulimits: { rtprio: 95, memlock: -1 }
    environment: { LD_LIBRARY_PATH: /driver }
    volumes:
      - ${RIGLOOP_RIG_FILE:?give the full path of a rig file}:/rig.toml:ro
      - ${RIGLOOP_DRIVER:?give the full path of a folder with the library of the card}:/driver:ro
  trainer:
    command: ${RIGLOOP_EXPERIMENT:-link-td3-live} --rig=${RIGLOOP_RIG:?give the name of the rig}
