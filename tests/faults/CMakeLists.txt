if(NOT SEEDWELL_SERVICE)
  return()
endif()

# The real daemon, over a disk, an allocator and a clock that fail on request.
add_executable(seedwelld_faulty ${PROJECT_SOURCE_DIR}/daemon/main.c faulty_disk.c faulty_system.c)
target_link_libraries(seedwelld_faulty PRIVATE sw_daemon)
target_link_options(seedwelld_faulty PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=clock_gettime,--wrap=statfs)
set_target_properties(seedwelld_faulty PROPERTIES
  OUTPUT_NAME seedwelld RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/faulty)
