sw_add_test(rng SOURCES test_rng.c LIBRARIES sw_kernels)

# Built here only so that it is linted; test_rng_values.py builds it with the flags of users.
add_library(rng_values OBJECT values.c)
target_link_libraries(rng_values PRIVATE sw_kernels)

if(SEEDWELL_SERVICE)
  sw_add_test(rng_sources SOURCES test_sources.c LIBRARIES sw_client)
endif()
