cmake_minimum_required(VERSION 3.22)
project(seedwell VERSION 0.2.0 LANGUAGES C)

set(SEEDWELL_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if nvcc is found")
option(SEEDWELL_SERVICE "Build the daemon, client and CLI; OFF leaves the kernels alone" ON)
option(SEEDWELL_PYTHON "Build the Python package, for Python_EXECUTABLE" OFF)
option(SEEDWELL_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SEEDWELL_BENCH "Build the benchmarks" OFF)
option(SEEDWELL_WERROR "Treat warnings as errors" OFF)
set(SEEDWELL_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

include(GNUInstallDirs)
include(cmake/compiler.cmake)

add_subdirectory(generator)
add_subdirectory(kernels)
if(SEEDWELL_SERVICE)
  add_subdirectory(api)
  add_subdirectory(daemon)
  include(cmake/package.cmake)
  if(SEEDWELL_PYTHON)
    add_subdirectory(api/python)
  endif()
endif()
if(PROJECT_IS_TOP_LEVEL)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS
    api/*.[ch] daemon/*.[ch] generator/*.[ch] kernels/*.[ch] kernels/*.cu)
  add_custom_command(OUTPUT modules.checked
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/check_modules.cmake
    COMMAND ${CMAKE_COMMAND} -E touch modules.checked
    DEPENDS ${sources} cmake/modules.cmake cmake/check_modules.cmake
    COMMENT "Checking the includes between modules")
  add_custom_target(seedwell_modules ALL DEPENDS modules.checked)
endif()
enable_testing()
add_subdirectory(tests)
