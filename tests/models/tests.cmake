rigloop_test(models rigloop::compile)
