target_sources(sw_kernels PRIVATE continuous.c cuda.c integers.c masks.c ops.c sampler.c)
sw_add_isa_sources(random cpu.c tile.c)
sw_add_device_sources(dense.cu native.cu)
