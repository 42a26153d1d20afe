rigloop_test(runtime)
