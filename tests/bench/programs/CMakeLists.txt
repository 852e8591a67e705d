# run.py loads this through ctypes.
add_library(bench_programs MODULE programs.c)
target_link_libraries(bench_programs PRIVATE sw_kernels)
