cmake_minimum_required(VERSION 3.16...3.25)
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
if(SKBUILD)
    set(IOPF_PROBE_DIR libexec/iopf) # pip install --target leaves out a wheel's lib folder
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Libraries from outside the system's folders, such as conda's, must be found after installing too.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

if(IOPF_BUNDLE)
    include(packaging/bundle.cmake)
elseif(IOPF_ARM_BUNDLE)
    include(packaging/arm_bundle.cmake)
endif()

add_compile_definitions(_GNU_SOURCE)
set(warnings -Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers)
if(IOPF_WERROR)
    list(APPEND warnings -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C>:${warnings}>")

find_package(Threads REQUIRED)

# Makes the target lib::NAME. It needs no pkg-config, which GPU images often lack.
function(find_dependency name header)
    cmake_parse_arguments(ARG "" "REQUIRED_PACKAGE" "" ${ARGN})
    find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${name})
    find_library(${name}_LIBRARY ${name})
    if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
        add_library(lib::${name} INTERFACE IMPORTED)
        target_include_directories(lib::${name} INTERFACE ${${name}_INCLUDE_DIR})
        target_link_libraries(lib::${name} INTERFACE ${${name}_LIBRARY})
    elseif(ARG_REQUIRED_PACKAGE)
        message(FATAL_ERROR "${name} was not found. Install ${ARG_REQUIRED_PACKAGE}, "
                            "or without root use environment.yml.")
    endif()
endfunction()

find_dependency(sqlite3 sqlite3.h REQUIRED_PACKAGE libsqlite3-dev)
find_dependency(zstd zstd.h REQUIRED_PACKAGE libzstd-dev)
find_dependency(json-c json_object.h REQUIRED_PACKAGE libjson-c-dev)
find_dependency(z zlib.h REQUIRED_PACKAGE zlib1g-dev)
find_dependency(uring liburing.h)

add_subdirectory(probes)
add_subdirectory(profiler)
add_subdirectory(reports)

if(IOPF_SAMPLES)
    # Only the sample uses CUDA, and only where there is a compiler for it.
    include(CheckLanguage)
    check_language(CUDA)
    if(CMAKE_CUDA_COMPILER)
        enable_language(CUDA)
    endif()
    add_subdirectory(samples)
endif()

if(IOPF_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
