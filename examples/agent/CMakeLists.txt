# A project of its own, built against an installed rigloop.
cmake_minimum_required(VERSION 4.4)
project(agent LANGUAGES C CXX)

find_package(rigloop 0.1 REQUIRED)
add_executable(agent agent.cc)
target_link_libraries(agent PRIVATE rigloop::client)
