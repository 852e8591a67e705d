target_sources(sw_kernels PRIVATE ops.c split.c split_cuda.c)
sw_add_isa_sources(counts cpu.c)
sw_add_device_sources(counts.cu)
