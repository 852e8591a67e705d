find_package(PkgConfig REQUIRED)
pkg_check_modules(daemon_libraries REQUIRED IMPORTED_TARGET GLOBAL
  libmicrohttpd sqlite3 libxxhash libsystemd libpq libcrypto)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(sw_daemon STATIC ${sources})
target_link_libraries(sw_daemon PUBLIC sw_wire PkgConfig::daemon_libraries Threads::Threads)

set(openapi ${PROJECT_SOURCE_DIR}/api/openapi.json)
# The status page is served as one file.
file(READ page/style.css page_style)
set(scripts page/common.js page/campaigns.js page/generators.js page/ledger.js page/main.js)
foreach(script IN LISTS scripts)
  file(READ ${script} text)
  string(APPEND page_script "${text}\n")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/style.css ${scripts})
set(page ${CMAKE_CURRENT_BINARY_DIR}/index.html)
configure_file(page/index.html ${page} @ONLY)

set_source_files_properties(routes/status.c PROPERTIES
  COMPILE_DEFINITIONS "OPENAPI_PATH=\"${openapi}\";PAGE_PATH=\"${page}\""
  OBJECT_DEPENDS "${openapi};${page}")

add_executable(seedwelld main.c)
target_link_libraries(seedwelld PRIVATE sw_daemon)
set_target_properties(seedwelld PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS seedwelld)
