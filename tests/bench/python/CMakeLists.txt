# run.py loads this through ctypes.
add_library(bench_c_rate MODULE c_rate.c)
target_link_libraries(bench_c_rate PRIVATE sw_kernels)
