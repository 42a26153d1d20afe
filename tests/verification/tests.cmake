rigloop_test(verification rigloop::experiments)
