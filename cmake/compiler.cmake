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

# SEEDWELL_HAVE_CUDA tells the directories below whether .cu files can be built.
set(SEEDWELL_HAVE_CUDA OFF)
if(SEEDWELL_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      # Machine code for Hopper, and PTX that the driver compiles for Turing and every later card.
      set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
    endif()
    enable_language(CUDA CXX)
    set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
    set(SEEDWELL_HAVE_CUDA ON)
  else()
    unset(CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE) # so that the next run looks again
    if(NOT SEEDWELL_CUDA STREQUAL AUTO)
      message(WARNING "SEEDWELL_CUDA is on, but CMake found no working nvcc, so this build has no "
                      "CUDA: put the toolkit's bin folder on the PATH")
    endif()
  endif()
endif()
