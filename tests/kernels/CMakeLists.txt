# The one-lane bodies of every kernel are all in this file, so it is optimised only lightly.
add_library(kernel_cases OBJECT cases.c)
target_include_directories(kernel_cases PRIVATE ../support)
target_link_libraries(kernel_cases PUBLIC sw_kernels)
target_compile_options(kernel_cases PRIVATE -O1)

foreach(name digest laws maths walk)
  sw_add_test(kernels_${name} SOURCES test_${name}.c LIBRARIES sw_kernels)
  target_compile_options(test_kernels_${name} PRIVATE -O1)
endforeach()

sw_add_test(kernels_native SOURCES test_native.c LIBRARIES kernel_cases)

if(NOT SEEDWELL_TEST_ORACLES)
  sw_account_for(test_calls.c test_philox.c)
  return()
endif()

sw_add_test(kernels_calls SOURCES test_calls.c LIBRARIES sw_kernels)
target_compile_options(test_kernels_calls PRIVATE -O1)

sw_add_test(kernels_philox SOURCES test_philox.c LIBRARIES sw_kernels PkgConfig::jansson)
find_package(CUDAToolkit QUIET)
if(EXISTS "${CUDAToolkit_INCLUDE_DIRS}/curand_kernel.h")
  target_sources(test_kernels_philox PRIVATE oracle_curand.cc)
  target_include_directories(test_kernels_philox SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(test_kernels_philox PRIVATE HAVE_CURAND)
endif()

# The AVX-512 files with portable code for each intrinsic. Linking these objects replaces the real
# ones, and native_bind_avx512 then turns a prepared kernel over to them.
if(avx512 IN_LIST SW_ISAS)
  set(from ${PROJECT_SOURCE_DIR}/kernels)
  add_library(sw_simulated_avx512 OBJECT
    ${from}/cpu/philox.c ${from}/ops/random/cpu.c ${from}/ops/random/tile.c
    ${from}/ops/laws/continuous_cpu.c ${from}/ops/laws/tile.c ${from}/ops/laws/vectors_cpu.c
    ${from}/ops/counts/cpu.c ${from}/ops/order/keys.c ${from}/ops/categorical/weights.c)
  target_include_directories(sw_simulated_avx512 SYSTEM PRIVATE simde)
  target_compile_definitions(sw_simulated_avx512 PRIVATE ISA_SUFFIX=avx512 SW_LANES_AVX512)
  target_compile_options(sw_simulated_avx512 PRIVATE -O0 -fno-sanitize=all -Wno-psabi)
  target_link_libraries(sw_simulated_avx512 PUBLIC sw_kernels)

  sw_add_test(kernels_avx512 SOURCES test_native.c LIBRARIES kernel_cases sw_simulated_avx512)
  target_compile_definitions(test_kernels_avx512 PRIVATE SIMULATE_AVX512)
endif()
