# What `cmake --install` and the .deb hold beyond each module's own files.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Seedwell)
install(EXPORT Seedwell NAMESPACE Seedwell:: FILE SeedwellTargets.cmake DESTINATION ${package_folder})
configure_package_config_file(cmake/SeedwellConfig.cmake.in SeedwellConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_INCLUDEDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(SeedwellConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/SeedwellConfig.cmake ${PROJECT_BINARY_DIR}/SeedwellConfigVersion.cmake
  cmake/fortran.cmake DESTINATION ${package_folder})

# For a project that builds Seedwell with its own sources.
set(SEEDWELL_FORTRAN_SOURCE ${PROJECT_SOURCE_DIR}/api/include/seedwell/seedwell_rng.f90)
include(cmake/fortran.cmake)

if(NOT CMAKE_CROSSCOMPILING AND NOT SEEDWELL_SANITIZE)
  set(template ${PROJECT_SOURCE_DIR}/docs/man/seedwell.1.in)
  add_custom_command(OUTPUT seedwell.1
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:seedwell_cli> -DTEMPLATE=${template}
            -DOUT=seedwell.1 -P ${CMAKE_CURRENT_LIST_DIR}/man_page.cmake
    DEPENDS seedwell_cli ${template})
  add_custom_target(seedwell_man_page ALL DEPENDS seedwell.1)
  install(FILES ${PROJECT_BINARY_DIR}/seedwell.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

  foreach(shell bash zsh fish)
    add_custom_command(OUTPUT completion.${shell}
      COMMAND seedwell_cli completion ${shell} > completion.${shell} DEPENDS seedwell_cli)
  endforeach()
  add_custom_target(seedwell_completion ALL DEPENDS completion.bash completion.zsh completion.fish)
  install(FILES ${PROJECT_BINARY_DIR}/completion.bash RENAME seedwell
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${PROJECT_BINARY_DIR}/completion.fish RENAME seedwell.fish
          DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
  # zsh looks in one folder under Debian's /usr, and in another everywhere else.
  install(CODE "
    set(zsh_folder site-functions)
    if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
      set(zsh_folder vendor-completions)
    endif()")
  install(FILES ${PROJECT_BINARY_DIR}/completion.zsh RENAME _seedwell
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/\${zsh_folder})
endif()
install(FILES docs/man/seedwelld.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
install(DIRECTORY docs/ TYPE DOC USE_SOURCE_PERMISSIONS PATTERN man EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES CHANGELOG.md api/openapi.json TYPE DOC)

# The units name the daemon by its path, which `--prefix` can change until the moment of installing.
install(CODE "
  cmake_path(APPEND CMAKE_INSTALL_PREFIX \"${CMAKE_INSTALL_BINDIR}\" seedwelld OUTPUT_VARIABLE SEEDWELLD)
  configure_file(\"${PROJECT_SOURCE_DIR}/systemd/seedwell.service.in\"
                 \"${PROJECT_BINARY_DIR}/seedwell.service\" @ONLY)
  configure_file(\"${PROJECT_SOURCE_DIR}/systemd/user/seedwell.service.in\"
                 \"${PROJECT_BINARY_DIR}/user/seedwell.service\" @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/seedwell.service systemd/seedwell.socket DESTINATION lib/systemd/system)
# systemd looks here under /usr, /usr/local and ~/.local alike.
install(FILES ${PROJECT_BINARY_DIR}/user/seedwell.service DESTINATION share/systemd/user)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The Seedwell maintainers")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Random-number ranges for distributed jobs, never handed out twice")
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The daemon, the command, and the C library with its headers.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # The client loads libcurl on its first request, so no scan of the programs finds it.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS libcurl4)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  include(CPack)
endif()
