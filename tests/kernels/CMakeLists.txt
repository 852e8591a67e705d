# The one-lane bodies of every kernel are all in this file, so it is optimised only lightly.
add_library(kernel_cases OBJECT cases.c)
target_include_directories(kernel_cases PRIVATE ../support)
target_link_libraries(kernel_cases PUBLIC sw_kernels)
target_compile_options(kernel_cases PRIVATE -O1)

sw_add_test(kernels_native SOURCES test_native.c LIBRARIES kernel_cases)
