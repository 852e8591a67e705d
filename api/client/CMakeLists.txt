pkg_check_modules(curl REQUIRED libcurl>=7.66)
find_library(CSV_LIBRARY csv REQUIRED)

add_library(sw_client STATIC
  batches.c call.c client.c libcurl.c settings.c transport.c witness.c
  generator.c lists.c plans.c pools.c reopen.c tokens.c
  cursor.c cursor_blob.c cursor_grants.c
  receipts.c sync.c task.c
  seed_text.c seeds_check.c seeds_layout.c seeds_read.c table.c
  entropy.c envelope.c forks.c json_skim.c keys.c pact.c)
target_include_directories(sw_client PUBLIC include .. PRIVATE ${curl_INCLUDE_DIRS})
target_link_libraries(sw_client PUBLIC sw_wire sw_kernels PRIVATE ${CSV_LIBRARY} ${CMAKE_DL_LIBS})
