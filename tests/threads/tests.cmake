rigloop_test(threads rigloop::server rigloop::emulator)
