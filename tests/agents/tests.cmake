if(RIGLOOP_TRAINER)
  rigloop_test(agents rigloop::agents)
endif()
