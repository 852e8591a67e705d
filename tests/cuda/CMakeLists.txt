# The host-stepped device: see stepped.h. Its objects define every symbol that the device sources
# and the runtime do, so the linker leaves those members of sw_kernels out.
get_property(as_c GLOBAL PROPERTY SW_DEVICE_SOURCES_C)
get_property(as_cxx GLOBAL PROPERTY SW_DEVICE_SOURCES_CXX)
set_source_files_properties(${as_c} PROPERTIES LANGUAGE C)
set_source_files_properties(${as_cxx} PROPERTIES LANGUAGE CXX)
add_library(sw_stepped_device OBJECT stepped.c ${as_c} ${as_cxx})
target_compile_definitions(sw_stepped_device PRIVATE DEVICE_STEPPED)
target_compile_options(sw_stepped_device PRIVATE -O1 -UNDEBUG -fno-math-errno) # quick to compile
target_include_directories(sw_stepped_device PUBLIC .)
target_include_directories(sw_stepped_device SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(sw_stepped_device PUBLIC sw_kernels)

sw_add_test(device SOURCES test_device.c LIBRARIES sw_stepped_device)

if(SEEDWELL_HAVE_CUDA)
  find_package(CUDAToolkit REQUIRED)
  sw_add_test(cuda_runtime SOURCES test_runtime.c ../../kernels/cuda/runtime.c
              ../../kernels/cuda/scratch.c LIBRARIES sw_base CUDA::cudart)
  target_include_directories(test_cuda_runtime PRIVATE ../../kernels/include)
  target_compile_options(test_cuda_runtime PRIVATE -Wno-unused-parameter -Wno-missing-prototypes)
  target_link_options(test_cuda_runtime PRIVATE LINKER:--wrap=dlopen,--wrap=dlsym)
  set_target_properties(test_cuda_runtime PROPERTIES CUDA_RUNTIME_LIBRARY None)
else()
  sw_account_for(test_runtime.c)
  message(STATUS "Skipping the test of the CUDA runtime's calls: no CUDA toolkit")
endif()
