# The tests here are pytest files; these are the programs that they talk to.
add_executable(conformance_driver driver.c on_cpu.c)
target_link_libraries(conformance_driver PRIVATE sw_kernels)

add_executable(conformance_feeder feeder.c)
target_link_libraries(conformance_feeder PRIVATE sw_kernels)

add_executable(conformance_driver_cuda driver.c on_cuda.c)
target_link_libraries(conformance_driver_cuda PRIVATE sw_stepped_device)

# Where the library would choose its scalar kernels, this one gets the simulated AVX-512 ones.
if(SEEDWELL_TEST_ORACLES AND avx512 IN_LIST SW_ISAS)
  add_executable(conformance_driver_avx512 driver.c on_cpu.c)
  target_link_libraries(conformance_driver_avx512 PRIVATE sw_simulated_avx512)
  foreach(name native_bind law_driver simple_laws_table rejection_laws_table dirichlet_law
               multivariate_normal_law bartlett_law count_laws_table split_run keys_make logits_sum)
    target_link_options(conformance_driver_avx512 PRIVATE LINKER:--wrap=${name}_scalar
                        LINKER:--defsym=__wrap_${name}_scalar=${name}_avx512)
  endforeach()
endif()
