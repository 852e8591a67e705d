sw_add_test(tensor_ops SOURCES test_tensor_ops.c LIBRARIES sw_kernels)

# What the Python tests load.
add_library(tensor_probe MODULE probe.c)
target_link_libraries(tensor_probe PRIVATE sw_kernels)
