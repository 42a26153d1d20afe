if(RIGLOOP_TRAINER)
  rigloop_test(cli rigloop::experiments rigloop::emulator)
endif()
