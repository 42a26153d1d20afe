rigloop_library(identification
  PUBLIC rigloop::compile rigloop::control rigloop::logs rigloop::reports
  PRIVATE Ceres::ceres PkgConfig::matio)
# The logging macros that come with Ceres clash with Protobuf's.
set_source_files_properties(least_squares.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Its loops run for every sample of every iteration.
set_source_files_properties(linear/modal_filter.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                              COMPILE_OPTIONS -O3)
