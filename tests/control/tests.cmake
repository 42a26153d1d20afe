rigloop_test(control rigloop::control)
