# The probes run inside the job. They are linked so that they ask for no glibc symbol version,
# which lets a probe built on a new distribution load in an old container.
function(add_probe name)
    add_library(${name} MODULE runtime/clock.c runtime/spool.c runtime/symbols.c ${ARGN})
    set_target_properties(${name} PROPERTIES
        C_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${IOPF_PROBE_DIR})
    target_include_directories(${name} PRIVATE .)
    # Jobs pass null where glibc's headers promise none, and cancel threads inside wrappers.
    target_compile_options(${name} PRIVATE
        -U_FORTIFY_SOURCE -fno-stack-protector -fno-delete-null-pointer-checks
        -fasynchronous-unwind-tables -fno-lto)
    target_link_options(${name} PRIVATE -nodefaultlibs -Wl,-z,now -Wl,-z,nodelete)
    target_link_libraries(${name} PRIVATE
        -Wl,--no-as-needed -l:libdl.so.2 -l:libpthread.so.0 -lc_nonshared -lgcc)
    install(TARGETS ${name} LIBRARY DESTINATION ${IOPF_PROBE_DIR})
endfunction()

add_probe(iopf-io
    io/aio.c io/descriptors.c io/epoll.c io/links.c io/loading.c io/paths.c io/programs.c io/python.c
    io/real.c cuda/redirect.c
    io/sockets.c io/streams.c io/sums.c io/syscalls.c io/task.c io/ticks.c io/transfers.c io/uring.c io/waits.c
    io/wrappers.c cuda/handover.c marks/marks.c marks/nvtx.c)
target_link_options(iopf-io PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/io/versions.map)
set_target_properties(iopf-io PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/io/versions.map)
# These run before the C library can be called, so their loops must not become calls to it.
set_source_files_properties(io/loading.c runtime/symbols.c PROPERTIES COMPILE_OPTIONS -ffreestanding)

add_library(iopf-preload MODULE preload.c)
set_target_properties(iopf-preload PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${IOPF_PROBE_DIR})
# In a file, since CMake's generators do not agree on how to quote a dollar sign.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/preload.options "-Wl,--auxiliary=$ORIGIN/libiopf-io.so")
target_link_options(iopf-preload PRIVATE -nostdlib @${CMAKE_CURRENT_BINARY_DIR}/preload.options)
install(TARGETS iopf-preload LIBRARY DESTINATION ${IOPF_PROBE_DIR})

add_probe(iopf-cuda
    cuda/activity.c cuda/buffers.c cuda/bursts.c cuda/calls.c
    cuda/inject.c cuda/library.c cuda/timing.c cuda/tracing.c)

configure_file(container.sh ${PROJECT_BINARY_DIR}/${IOPF_PROBE_DIR}/container.sh COPYONLY)
install(FILES container.sh DESTINATION ${IOPF_PROBE_DIR})
foreach(file sitecustomize.py loader_hook.py)
    configure_file(python/${file} ${PROJECT_BINARY_DIR}/${IOPF_PROBE_DIR}/python/${file} COPYONLY)
    install(FILES python/${file} DESTINATION ${IOPF_PROBE_DIR}/python)
endforeach()
configure_file(marks/iopf_marks.py ${PROJECT_BINARY_DIR}/${IOPF_PROBE_DIR}/python/iopf_marks.py COPYONLY)
install(FILES marks/iopf_marks.py DESTINATION ${IOPF_PROBE_DIR}/python)
install(FILES marks/iopf.h DESTINATION include)
install(FILES marks/iopf_marks.py DESTINATION share/iopf)
if(SKBUILD)
    install(FILES marks/iopf_marks.py DESTINATION ${SKBUILD_PLATLIB_DIR})
endif()
