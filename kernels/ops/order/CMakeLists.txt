target_sources(sw_kernels PRIVATE choose.c cuda.c ops.c passes.c shuffle.c targets.c weighted.c)
sw_add_isa_sources(order keys.c)
sw_add_device_sources(order.cu)
