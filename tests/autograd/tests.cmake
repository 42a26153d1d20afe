if(RIGLOOP_TRAINER)
  rigloop_test(autograd rigloop::agents torch)
endif()
