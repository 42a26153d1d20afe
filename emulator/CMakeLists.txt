rigloop_library(emulator FROM bench/ PUBLIC rigloop::plant_sim)

# Each exports the vendor's C functions and nothing else.
foreach(api hil comedi)
  add_library(${api}-emulator SHARED ${api}_api.cc)
  target_link_libraries(${api}-emulator PRIVATE rigloop::emulator)
  target_link_options(${api}-emulator PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${api}-emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/rigloop)
  rigloop_warn(${api}-emulator)
endforeach()
