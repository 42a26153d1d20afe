rigloop_test(rig rigloop::server rigloop::emulator rigloop::experiments)
