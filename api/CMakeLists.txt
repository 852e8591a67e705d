find_package(PkgConfig REQUIRED)
pkg_check_modules(curl REQUIRED libcurl>=7.66)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS wire/*.c)
add_library(sw_wire STATIC ${sources})
target_link_libraries(sw_wire PUBLIC sw_generator PkgConfig::jansson)

file(GLOB sources CONFIGURE_DEPENDS
  client/*.c client/net/*.c cursor/*.c launchers/*.c receipts/*.c rng/*.c seedfiles/*.c steps/*.c
  tasks/*.c)
add_library(sw_client STATIC ${sources})
target_include_directories(sw_client PUBLIC include PRIVATE ${curl_INCLUDE_DIRS})
target_link_libraries(sw_client
  PUBLIC sw_wire sw_kernels PRIVATE ${CSV_LIBRARY} PkgConfig::yaml ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS auditor/*.c progress/*.c verify/*.c)
add_library(sw_audit STATIC ${sources})
target_link_libraries(sw_audit PUBLIC sw_client sw_kernels PRIVATE crypto)

# The static libraries that define sw_ functions. libseedwell holds the whole of each.
set(SW_LIBRARY_PARTS sw_audit sw_client sw_kernels sw_observers sw_engines sw_base)

add_library(libseedwell SHARED version.c)
add_library(Seedwell::seedwell ALIAS libseedwell)
foreach(part IN LISTS SW_LIBRARY_PARTS)
  target_link_options(libseedwell PRIVATE
    LINKER:--whole-archive,$<TARGET_FILE:${part}>,--no-whole-archive)
endforeach()
foreach(top api generator kernels)
  set(folder ${PROJECT_SOURCE_DIR}/${top}/include)
  target_include_directories(libseedwell INTERFACE $<BUILD_INTERFACE:${folder}>)
  install(DIRECTORY ${folder}/ TYPE INCLUDE)
endforeach()
target_link_libraries(libseedwell PRIVATE ${SW_LIBRARY_PARTS})
target_link_options(libseedwell PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# The thread that looks up a host may outlive every client, so dlclose must leave its code in place.
target_link_options(libseedwell PRIVATE LINKER:-z,nodelete)
set_target_properties(libseedwell PROPERTIES
  EXPORT_NAME seedwell OUTPUT_NAME seedwell VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_subdirectory(cli)

# Relative paths keep the file right under any `cmake --install --prefix`.
file(RELATIVE_PATH SW_LIB_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(seedwell.pc.in seedwell.pc @ONLY)
install(TARGETS libseedwell EXPORT Seedwell INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS seedwell_cli)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seedwell.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
