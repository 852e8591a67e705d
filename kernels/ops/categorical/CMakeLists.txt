target_sources(sw_kernels PRIVATE check.c cpu.c cuda.c prepare.c)
sw_add_device_sources(kernels.cu)
sw_add_isa_sources(categorical weights.c)
foreach(isa IN LISTS SW_ISAS)
  # No value changes, but GCC may then compute both sides of a choice, and so vectorise it.
  target_compile_options(sw_categorical_${isa} PRIVATE -fno-trapping-math)
endforeach()
