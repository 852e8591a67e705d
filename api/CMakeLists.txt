find_package(PkgConfig REQUIRED)
include(GNUInstallDirs)

add_subdirectory(wire)
add_subdirectory(client)
add_subdirectory(audit)

# The static libraries that define sw_ functions. libseedwell holds the whole of each.
set(SW_LIBRARY_PARTS sw_client sw_kernels sw_observers sw_engines sw_base)
if(TARGET sw_audit)
  list(PREPEND SW_LIBRARY_PARTS sw_audit)
endif()

add_library(libseedwell SHARED version.c)
foreach(part IN LISTS SW_LIBRARY_PARTS)
  target_link_options(libseedwell PRIVATE
    LINKER:--whole-archive,$<TARGET_FILE:${part}>,--no-whole-archive)
  get_target_property(folder ${part} SOURCE_DIR)
  if(EXISTS ${folder}/include)
    target_include_directories(libseedwell INTERFACE ${folder}/include)
    install(DIRECTORY ${folder}/include/ TYPE INCLUDE)
  endif()
endforeach()
target_link_libraries(libseedwell PRIVATE ${SW_LIBRARY_PARTS})
target_link_options(libseedwell PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(libseedwell PROPERTIES
  OUTPUT_NAME seedwell VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_subdirectory(cli)

# Relative paths keep the file right under any `cmake --install --prefix`.
file(RELATIVE_PATH SW_LIB_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(seedwell.pc.in seedwell.pc @ONLY)
install(TARGETS libseedwell seedwell_cli)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seedwell.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
