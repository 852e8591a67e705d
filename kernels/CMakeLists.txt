add_library(sw_kernels STATIC
  core/arg.c core/call.c core/dlpack.c core/geometry.c core/memory.c core/table.c core/tensor.c
  cpu/parallel.c cpu/patch.c cpu/walk.c
  native/continuous.c native/integers.c native/masks.c native/ops.c
  native/sampler.c)
target_include_directories(sw_kernels PUBLIC include .)
target_link_libraries(sw_kernels PUBLIC sw_engines sw_observers Threads::Threads m)
# Without errno to set, a square root is one instruction. And packing freshly stored members of a
# struct into one vector load stalls the CPU, which small calls notice.
target_compile_options(sw_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:C>:-fno-math-errno;-fno-tree-slp-vectorize>")

# sw_add_isa_sources(NAME a.c ...) adds the files to sw_kernels once for each instruction set, with
# its flags and with ISA_SUFFIX defined. See cpu/per_isa.h.
function(sw_add_isa_sources name)
  foreach(isa IN LISTS SW_ISAS)
    set(target sw_${name}_${isa})
    string(TOUPPER ${isa} upper)
    add_library(${target} OBJECT ${ARGN})
    target_include_directories(${target} PRIVATE $<TARGET_PROPERTY:sw_kernels,INCLUDE_DIRECTORIES>)
    target_compile_definitions(${target} PRIVATE ISA_SUFFIX=${isa} SW_LANES_${upper})
    target_compile_options(${target} PRIVATE -fno-math-errno ${SW_ISA_FLAGS_${isa}})
    if(SEEDWELL_SANITIZE)
      target_compile_options(${target} PRIVATE -O1) # several times quicker to build
    endif()
    target_sources(sw_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

sw_add_isa_sources(native cpu/native.c cpu/philox.c cpu/tile.c)

add_subdirectory(observers)
add_subdirectory(cuda)
add_subdirectory(categorical)
add_subdirectory(digest)
add_subdirectory(tensor)
add_subdirectory(layouts)
add_subdirectory(program)
