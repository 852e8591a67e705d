target_sources(sw_kernels PRIVATE batch.c shares.c)
