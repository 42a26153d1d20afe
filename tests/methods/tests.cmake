if(RIGLOOP_TRAINER)
  rigloop_test(methods rigloop::lab rigloop::agents)
endif()
