target_sources(sw_kernels PRIVATE check.c covariance.c launch.c law.c ops.c vectors.c)
sw_add_isa_sources(laws continuous_cpu.c tile.c vectors_cpu.c)
sw_add_device_sources(check.cu continuous.cu vectors.cu)
