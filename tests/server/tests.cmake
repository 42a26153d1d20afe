rigloop_test(server rigloop::lab rigloop::emulator rigloop_services)
add_dependencies(server_test example-step-response)
