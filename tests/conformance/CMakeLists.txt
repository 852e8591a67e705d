# The tests here are pytest files; these are the programs that they talk to.
add_executable(conformance_driver driver.c on_cpu.c)
target_link_libraries(conformance_driver PRIVATE sw_kernels)

add_executable(conformance_feeder feeder.c)
target_link_libraries(conformance_feeder PRIVATE sw_kernels)

add_executable(conformance_driver_cuda driver.c on_cuda.c)
target_link_libraries(conformance_driver_cuda PRIVATE sw_stepped_device)
