# run.py loads these through ctypes.
add_library(bench_seedwell MODULE seedwell.c)
target_link_libraries(bench_seedwell PRIVATE sw_kernels)

enable_language(CXX)
add_library(bench_libstdcxx MODULE libstdcxx.cpp)
target_compile_options(bench_libstdcxx PRIVATE -O3 -march=native)

find_package(OpenMP REQUIRED COMPONENTS C)
add_library(bench_memory MODULE memory.c)
target_compile_options(bench_memory PRIVATE -O3 -march=native)
target_link_libraries(bench_memory PRIVATE OpenMP::OpenMP_C)

add_custom_target(bench_kernels DEPENDS bench_seedwell bench_libstdcxx bench_memory)

set(mkl_hints $ENV{SEEDWELL_VENV} $ENV{HOME}/.cache/seedwell/venv)
find_path(MKL_INCLUDE_DIR mkl_vsl.h HINTS ${mkl_hints} PATH_SUFFIXES include NO_DEFAULT_PATH)
if(NOT MKL_INCLUDE_DIR)
  message(WARNING "oneMKL was not found, so the kernel benchmark will lack its main peer")
  return()
endif()

add_library(bench_any_vendor MODULE any_vendor.c)

# The Python package has only versioned libraries, and they do not name one another.
set(mkl_prefix ${MKL_INCLUDE_DIR}/../lib/libmkl)
file(GLOB mkl_libraries ${mkl_prefix}_intel_lp64.so.* ${mkl_prefix}_sequential.so.*
     ${mkl_prefix}_core.so.*)
add_library(bench_onemkl MODULE onemkl.c)
target_include_directories(bench_onemkl SYSTEM PRIVATE ${MKL_INCLUDE_DIR})
target_link_options(bench_onemkl PRIVATE LINKER:--no-as-needed)
target_link_libraries(bench_onemkl PRIVATE ${mkl_libraries} OpenMP::OpenMP_C m)
add_dependencies(bench_kernels bench_any_vendor bench_onemkl)
