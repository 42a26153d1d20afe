if(RIGLOOP_TRAINER)
  rigloop_test(cli rigloop::lab rigloop::emulator)
endif()
