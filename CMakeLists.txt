cmake_minimum_required(VERSION 3.16)
project(iopf VERSION 0.1.0 LANGUAGES C)

option(IOPF_WERROR "Treat warnings as errors" OFF)
option(IOPF_SANITIZE "Build the iopf program and the unit tests with ASan and UBSan" OFF)
option(IOPF_SAMPLES "Build the C sample" ON)
option(IOPF_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# iopf finds its probes from its own place, so the build tree has the installed tree's layout.
set(IOPF_PROBE_DIR lib/iopf)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_definitions(_GNU_SOURCE)
set(warnings -Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers)
if(IOPF_WERROR)
    list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${warnings}>")

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(probes)
