rigloop_test(models rigloop::proto)
