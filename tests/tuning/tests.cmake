if(RIGLOOP_TRAINER)
  rigloop_test(tuning rigloop::agents rigloop::experiments rigloop::loop)
endif()
