# Seedwell::fortran, for a project that has enabled Fortran. Its own compiler builds the module,
# from the source that SEEDWELL_FORTRAN_SOURCE names. This file is installed with the package.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET Seedwell::fortran)
  add_library(seedwell_fortran STATIC EXCLUDE_FROM_ALL ${SEEDWELL_FORTRAN_SOURCE})
  add_library(Seedwell::fortran ALIAS seedwell_fortran)
  set_target_properties(seedwell_fortran PROPERTIES
    Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/seedwell_fortran
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(seedwell_fortran PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/seedwell_fortran)
  target_link_libraries(seedwell_fortran PUBLIC Seedwell::seedwell)
endif()
