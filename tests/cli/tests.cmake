if(RIGLOOP_TRAINER)
  rigloop_test(cli rigloop::agents rigloop::experiments rigloop::emulator)
endif()
