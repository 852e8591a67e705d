# The mechanism knows nothing of ops, so the op table can raise events.
add_library(sw_observers STATIC observers/observers.c observers/registry.c)
target_include_directories(sw_observers PUBLIC include)
target_link_libraries(sw_observers PUBLIC sw_base Threads::Threads m)

file(GLOB sources CONFIGURE_DEPENDS core/*.c npy/*.c program/*/*.c streaming/*.c tracing/*.c)
add_library(sw_kernels STATIC ${sources} cpu/parallel.c cpu/strided_copy.c cpu/walk.c ops/table.c)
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

sw_add_isa_sources(philox cpu/philox.c)

add_subdirectory(cuda)
add_subdirectory(rng)
foreach(folder batches laws random categorical order counts tensor layouts digest)
  add_subdirectory(ops/${folder})
endforeach()
