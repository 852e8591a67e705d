target_sources(sw_kernels PRIVATE check.c launch.c law.c ops.c)
sw_add_isa_sources(laws continuous_cpu.c tile.c)
sw_add_device_sources(check.cu continuous.cu)
