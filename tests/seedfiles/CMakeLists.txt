if(SEEDWELL_SERVICE)
  add_executable(read_names read_names.c)
  target_link_libraries(read_names PRIVATE sw_client)
endif()
