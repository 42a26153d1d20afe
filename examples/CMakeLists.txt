rigloop_program(example-step-response SOURCES clients/step_response.cc LIBRARIES rigloop::client)
