# Builds against an installed tensorrill:
#   cmake -S examples/cpp -B build/examples -Dtensorrill_DIR="$(tensorrill --cmake-dir)"
cmake_minimum_required(VERSION 3.24)
project(tensorrill_examples LANGUAGES C CXX)
find_package(tensorrill REQUIRED)

foreach(example build_and_run serve train)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE tensorrill::tensorrill Threads::Threads)
endforeach()

add_executable(c_host c_host.c)
target_link_libraries(c_host PRIVATE tensorrill::c)

add_library(clip_plugin MODULE clip_plugin.cpp)
target_link_libraries(clip_plugin PRIVATE tensorrill::headers)
