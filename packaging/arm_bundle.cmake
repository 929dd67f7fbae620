# For a release for Arm: links Debian's static libraries, which are unpacked in IOPF_ARM_BUNDLE, with
# the older C library in CMAKE_SYSROOT.

set(libraries ${IOPF_ARM_BUNDLE}/usr/lib/aarch64-linux-gnu)
set(headers ${PROJECT_BINARY_DIR}/bundled-headers) # apart from those of Debian's own C library
foreach(name sqlite3.h json-c zstd.h zstd_errors.h zlib.h zconf.h liburing.h liburing linux/openat2.h)
    get_filename_component(folder ${headers}/${name} DIRECTORY)
    file(COPY ${IOPF_ARM_BUNDLE}/usr/include/${name} DESTINATION ${folder})
endforeach()
foreach(name sqlite3 json-c zstd z uring)
    set(${name}_LIBRARY ${libraries}/lib${name}.a)
    set(${name}_INCLUDE_DIR ${headers})
endforeach()
list(APPEND json-c_INCLUDE_DIR ${headers}/json-c)
list(APPEND sqlite3_LIBRARY m dl pthread)
list(APPEND zstd_LIBRARY pthread)

# Debian's compiler looks in the folders of its own C library first.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=include
    OUTPUT_VARIABLE compilers_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
add_compile_options(-nostdinc "SHELL:-isystem ${compilers_headers}" "SHELL:-idirafter ${CMAKE_SYSROOT}/usr/include")
set(CMAKE_REQUIRED_LINK_OPTIONS -B${CMAKE_SYSROOT}/usr/lib64 -L${CMAKE_SYSROOT}/usr/lib64 -L${CMAKE_SYSROOT}/lib64
    -Wl,-rpath-link=${CMAKE_SYSROOT}/lib64)
add_link_options(${CMAKE_REQUIRED_LINK_OPTIONS})

foreach(name libsqlite3-0 liburing2 libjson-c5 libzstd1 zlib1g)
    install(FILES ${IOPF_ARM_BUNDLE}/usr/share/doc/${name}/copyright DESTINATION share/doc/iopf/${name})
endforeach()
install(FILES LICENSE DESTINATION share/doc/iopf)
