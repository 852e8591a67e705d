if(NOT SEEDWELL_SERVICE)
  return()
endif()

add_executable(bench_load load.c)
target_link_libraries(bench_load PRIVATE sw_base)

add_executable(bench_nothing nothing.c)
target_link_libraries(bench_nothing PRIVATE PkgConfig::daemon_libraries)

file(GLOB parts CONFIGURE_DEPENDS *.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
