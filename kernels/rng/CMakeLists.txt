target_sources(sw_kernels PRIVATE gsl.c rng.c)
sw_add_isa_sources(rng fill.c)
