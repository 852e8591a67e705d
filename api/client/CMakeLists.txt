pkg_check_modules(curl REQUIRED libcurl>=7.66)

add_library(sw_client STATIC
  call.c entropy.c files.c forks.c generator.c libcurl.c lists.c settings.c tokens.c transport.c)
target_include_directories(sw_client PUBLIC include .. PRIVATE ${curl_INCLUDE_DIRS})
target_link_libraries(sw_client PUBLIC sw_wire sw_observers PRIVATE ${CMAKE_DL_LIBS})
