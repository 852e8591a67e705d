# Built here only so that it is linted; test_install.py builds it as a user would.
if(SEEDWELL_SERVICE)
  add_executable(install_user user.c)
  target_link_libraries(install_user PRIVATE Seedwell::seedwell)
endif()
