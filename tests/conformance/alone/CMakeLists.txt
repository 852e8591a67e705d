# The driver on the kernels alone, as a project that embeds Seedwell would build them.
cmake_minimum_required(VERSION 3.22)
project(conformance LANGUAGES C)

option(SEEDWELL_CUDA "" OFF)
option(SEEDWELL_SERVICE "" OFF)
add_subdirectory(../../.. seedwell EXCLUDE_FROM_ALL)

add_executable(conformance_driver ../driver.c ../on_cpu.c)
target_link_libraries(conformance_driver PRIVATE sw_kernels)
