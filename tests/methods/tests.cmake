if(RIGLOOP_TRAINER)
  rigloop_test(methods rigloop::studies rigloop::agents)
endif()
