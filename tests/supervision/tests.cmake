rigloop_test(supervision rigloop::rig rigloop::emulator rigloop::experiments rigloop::lab_rig)
