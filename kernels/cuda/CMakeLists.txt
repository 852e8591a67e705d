target_sources(sw_kernels PRIVATE cursor.c device.c input_check.c rows.c target.c)
target_compile_definitions(sw_kernels PUBLIC SW_HAVE_CUDA=$<BOOL:${SEEDWELL_HAVE_CUDA}>)

if(SEEDWELL_HAVE_CUDA)
  target_sources(sw_kernels PRIVATE runtime.c scratch.c)
  target_include_directories(sw_kernels SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(sw_kernels PUBLIC ${CMAKE_DL_LIBS})
  # Equal bits need the first three. The host flags keep nvcc's stubs from needing libstdc++.
  set(flags --ftz=false --prec-div=true --prec-sqrt=true
      -Xcompiler=-fno-exceptions,-fno-threadsafe-statics)
  if(SEEDWELL_WERROR)
    list(APPEND flags -Werror=all-warnings)
  endif()
  target_compile_options(sw_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${flags}>")
else()
  target_sources(sw_kernels PRIVATE absent.c)
endif()

# sw_add_device_sources([NEEDS_TOOLKIT] a.cu ...) adds files of kernels to sw_kernels, and notes
# them for the tests' host-stepped device; see kernel.h. They must also be valid C, unless
# NEEDS_TOOLKIT says that they include CUDA's C++ headers. Those are left out where it is missing,
# and nvcc may fuse their multiplies and adds, as it does in the frameworks that they imitate.
function(sw_add_device_sources)
  cmake_parse_arguments(PARSE_ARGV 0 arg NEEDS_TOOLKIT "" "")
  list(TRANSFORM arg_UNPARSED_ARGUMENTS PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
  set(host_language C)
  if(arg_NEEDS_TOOLKIT AND NOT SEEDWELL_HAVE_CUDA)
    return()
  elseif(arg_NEEDS_TOOLKIT)
    set(host_language CXX)
  elseif(SEEDWELL_HAVE_CUDA)
    set_source_files_properties(${files} TARGET_DIRECTORY sw_kernels
                                PROPERTIES COMPILE_OPTIONS --fmad=false)
  else()
    set_source_files_properties(${files} TARGET_DIRECTORY sw_kernels
                                PROPERTIES LANGUAGE C COMPILE_DEFINITIONS DEVICE_ABSENT)
  endif()
  target_sources(sw_kernels PRIVATE ${files})
  set_property(GLOBAL APPEND PROPERTY SW_DEVICE_SOURCES_${host_language} ${files})
endfunction()

sw_add_device_sources(cursor.cu)
