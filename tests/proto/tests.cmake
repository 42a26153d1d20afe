rigloop_test(proto)
