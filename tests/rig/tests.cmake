rigloop_test(rig rigloop::rig rigloop::emulator rigloop::experiments)
