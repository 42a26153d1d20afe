rigloop_test(threads rigloop::rig rigloop::emulator)
