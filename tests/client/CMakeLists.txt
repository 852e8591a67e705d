if(NOT SEEDWELL_SERVICE)
  return()
endif()

# These see only what a user sees: the installed headers and the shared library.
foreach(name cursor client task)
  sw_add_test(${name} SOURCES test_${name}.c fixture.c LIBRARIES libseedwell Threads::Threads)
  target_compile_definitions(test_${name} PRIVATE SEEDWELLD="$<TARGET_FILE:seedwelld>")
  add_dependencies(test_${name} seedwelld)
endforeach()
