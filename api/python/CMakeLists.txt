# The Python package. A build of the project leaves it ready to import in build/python, with links
# to the sources. A build of the wheel installs the same files, and the two programs.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB sources CONFIGURE_DEPENDS native/*.c)
add_library(sw_python OBJECT ${sources})
get_directory_property(parts DIRECTORY .. DEFINITION SW_LIBRARY_PARTS)
target_link_libraries(sw_python PUBLIC ${parts} Python::NumPy)

# sw_add_python_package(TARGET FOLDER LIBRARY...) assembles the package as FOLDER/seedwell.
function(sw_add_python_package target folder)
  set(home ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE ${ARGN} sw_python)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .${SW_PYTHON_SOABI}.so
    LIBRARY_OUTPUT_DIRECTORY ${folder}/seedwell)
  add_dependencies(${target} seedwell_cli seedwelld)

  file(MAKE_DIRECTORY ${folder}/seedwell)
  file(GLOB modules CONFIGURE_DEPENDS ${home}/seedwell/[a-z]* ${home}/seedwell/_*.py*)
  foreach(file ${modules} ${PROJECT_BINARY_DIR}/seedwell ${PROJECT_BINARY_DIR}/seedwelld)
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK ${file} ${folder}/seedwell/${name} SYMBOLIC)
  endforeach()
endfunction()

set(SW_PYTHON_SOABI ${Python_SOABI} CACHE INTERNAL "The tag in an extension's file name")
sw_add_python_package(python ${PROJECT_BINARY_DIR}/python)

if(SKBUILD)
  # auditwheel bundles only what is linked, and renames it. So the client, which loads libcurl
  # late, loads this library in its place: it holds nothing but a link to libcurl.
  file(CONFIGURE OUTPUT curl_link.c CONTENT "typedef int nothing;\n")
  add_library(curl_link MODULE ${CMAKE_CURRENT_BINARY_DIR}/curl_link.c)
  target_link_libraries(curl_link PRIVATE -Wl,--no-as-needed ${curl_LDFLAGS})
  target_compile_definitions(sw_client PRIVATE LIBCURL_FILE="$ORIGIN/libcurl_link.so")
  add_dependencies(python curl_link)

  install(TARGETS python curl_link seedwell_cli seedwelld DESTINATION seedwell COMPONENT wheel)
  foreach(program seedwell seedwelld)
    install(PROGRAMS wheel/launch.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${program}
            COMPONENT wheel)
  endforeach()
endif()
