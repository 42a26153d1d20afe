# A project of its own, built against an installed rigloop.
cmake_minimum_required(VERSION 3.25)
project(agent LANGUAGES C CXX)

find_package(rigloop 0.1 REQUIRED)
add_executable(agent agent.cc)
target_link_libraries(agent PRIVATE rigloop::client)
