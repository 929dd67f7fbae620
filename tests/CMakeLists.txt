find_dependency(cmocka cmocka.h)
find_dependency(fuse3 fuse_log.h)
set(IOPF_CUDA_HEADERS "" CACHE PATH "CUDA 13's headers, for the CUDA double")

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(TARGET lib::cmocka)
    foreach(name analyze block drain histogram paths table text)
        add_executable(test-${name} unit/test_${name}.c)
        target_link_libraries(test-${name} PRIVATE iopf-core lib::cmocka)
        add_test(NAME ${name} COMMAND test-${name})
    endforeach()
    target_sources(test-analyze PRIVATE unit/scenario.c)
    foreach(file clock spool symbols)
        target_sources(test-drain PRIVATE ${PROJECT_SOURCE_DIR}/probes/runtime/${file}.c)
    endforeach()
endif()

add_executable(hazards support/hazards.c)
target_link_libraries(hazards PRIVATE Threads::Threads)

if(TARGET lib::fuse3)
    add_executable(slow-disk support/slow_disk.c)
    target_link_libraries(slow-disk PRIVATE lib::fuse3 Threads::Threads ${CMAKE_DL_LIBS})
endif()

# The layout checks pass by compiling.
if(TARGET lib::uring)
    add_library(uring-layout OBJECT unit/uring_layout.c)
    target_include_directories(uring-layout PRIVATE ${PROJECT_SOURCE_DIR}/probes)
    target_link_libraries(uring-layout PRIVATE lib::uring)

    add_executable(ring-reader support/ring_reader.c)
    target_link_libraries(ring-reader PRIVATE lib::uring)
endif()

if(IOPF_CUDA_HEADERS)
    add_library(cupti-layout OBJECT unit/cupti_layout.c)
    target_include_directories(cupti-layout PRIVATE ${PROJECT_SOURCE_DIR}/probes)

    # It has the real library's name, so that the probe finds it as it would find PyTorch's.
    add_library(cuda-double SHARED support/cuda_double/cupti.c support/cuda_double/driver.c)
    set_target_properties(cuda-double PROPERTIES OUTPUT_NAME cupti SOVERSION 13)
    target_link_libraries(cuda-double PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

    foreach(target cupti-layout cuda-double)
        target_include_directories(${target} SYSTEM PRIVATE ${IOPF_CUDA_HEADERS})
    endforeach()
endif()
