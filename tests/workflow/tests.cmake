if(RIGLOOP_TRAINER)
  rigloop_test(workflow)
endif()
