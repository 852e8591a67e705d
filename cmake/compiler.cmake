# Language standards and flags shared by every target.

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  # Inside a project that chose nothing: leave it be, but keep the kernels fast.
  add_compile_options(-O3)
endif()
# Assertions guard the promise that no number is handed out twice, so releases keep them.
string(REPLACE "-DNDEBUG" "" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE SW_VERSION="${PROJECT_VERSION}")

# Equal bits on every target: the compiler may fuse a multiply and an add only where we ask.
set(host_flags -ffp-contract=off -Wall -Wextra -Wshadow -Wformat=2 -Wvla)
if(SEEDWELL_WERROR)
  list(APPEND host_flags -Werror)
endif()
if(SEEDWELL_SANITIZE)
  list(APPEND host_flags -fsanitize=${SEEDWELL_SANITIZE} -fno-sanitize-recover=all
       -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SEEDWELL_SANITIZE})
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")

find_package(Threads REQUIRED)

include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
