find_package(PkgConfig REQUIRED)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_library(sw_wire STATIC folder.c json_out.c problem.c record_json.c report_json.c)
target_include_directories(sw_wire PUBLIC .)
target_link_libraries(sw_wire PUBLIC sw_generator PkgConfig::jansson)
