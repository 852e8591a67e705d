target_sources(sw_kernels PRIVATE broadcast.c ops.c plan.c run.c)
target_include_directories(sw_kernels PUBLIC include)
sw_add_isa_sources(tensor loops.c)
foreach(isa IN LISTS SW_ISAS)
  # Kernels run with traps off; knowing that, the compiler turns branches on floats into selects.
  # Scalar loops that straddle a fetch window run at half speed.
  target_compile_options(sw_tensor_${isa} PRIVATE -fno-trapping-math -falign-loops=32)
endforeach()
