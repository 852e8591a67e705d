# The programs of ./dev gpu-check. check.sh configures this folder as a project of its own, which
# needs no test library. The ordinary tests build it too, and run the checks on the stepped device.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.22)
  project(seedwell_gpu_check VERSION 0 LANGUAGES C)
  set(SEEDWELL_CUDA ON)
  include(../../cmake/compiler.cmake)
  add_subdirectory(../../generator generator)
  add_subdirectory(../../kernels kernels)
endif()

# The kernels alone as a shared library, for Python's ctypes.
add_library(seedwell_kernels SHARED shared.c)
target_link_libraries(seedwell_kernels PRIVATE
                      -Wl,--whole-archive sw_kernels sw_engines sw_base -Wl,--no-whole-archive)
set_target_properties(seedwell_kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

add_library(sw_gpu_harness OBJECT harness.c)
target_link_libraries(sw_gpu_harness PUBLIC sw_kernels)

file(GLOB checks CONFIGURE_DEPENDS check_*.c)
foreach(source IN LISTS checks)
  cmake_path(GET source STEM name)
  add_library(${name}_object OBJECT ${source})
  target_link_libraries(${name}_object PUBLIC sw_kernels)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_object sw_gpu_harness)
  if(SEEDWELL_TESTS)
    add_executable(${name}_stepped)
    target_link_libraries(${name}_stepped PRIVATE ${name}_object sw_gpu_harness sw_stepped_device)
    add_test(NAME ${name}_stepped COMMAND ${name}_stepped --quick)
    sw_account_for(${source})
  endif()
endforeach()

if(SEEDWELL_TESTS)
  foreach(name check_random check_tensor)
    add_executable(${name}_corrupted corrupt.c)
    target_link_libraries(${name}_corrupted PRIVATE ${name}_object sw_gpu_harness sw_stepped_device)
    target_link_options(${name}_corrupted PRIVATE LINKER:--wrap=sw_call_run)
  endforeach()
endif()

if(SEEDWELL_HAVE_CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_executable(gpu_speed speed.c)
  target_link_libraries(gpu_speed PRIVATE sw_gpu_harness CUDA::curand)
endif()
