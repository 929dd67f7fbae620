# For a release: takes every library from the conda environment IOPF_BUNDLE, and ships it.

list(APPEND CMAKE_PREFIX_PATH ${IOPF_BUNDLE})
foreach(name json-c zstd z)
    set(${name}_LIBRARY ${IOPF_BUNDLE}/lib/lib${name}.a)
endforeach()

# conda-forge has no static build of these two.
foreach(file libsqlite3.so.0 liburing.so.2)
    get_filename_component(real ${IOPF_BUNDLE}/lib/${file} REALPATH)
    install(PROGRAMS ${real} DESTINATION ${IOPF_PROBE_DIR} RENAME ${file})
endforeach()
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH OFF)
set(CMAKE_INSTALL_RPATH $ORIGIN/../${IOPF_PROBE_DIR})

# conda's compiler adds its own folder to the search path of all that it links.
execute_process(COMMAND ${CMAKE_C_COMPILER} -dumpspecs OUTPUT_VARIABLE specs)
string(REGEX REPLACE "%{!static:-rpath [^}]*}" "" specs "${specs}")
file(WRITE ${PROJECT_BINARY_DIR}/link.specs "${specs}")
add_link_options(-specs=${PROJECT_BINARY_DIR}/link.specs)

foreach(name libsqlite liburing json-c zstd-static zlib)
    file(GLOB record ${IOPF_BUNDLE}/conda-meta/${name}-[0-9]*.json)
    file(READ ${record} record)
    string(JSON package GET "${record}" extracted_package_dir)
    if(EXISTS ${package}/info/licenses)
        install(DIRECTORY ${package}/info/licenses/ DESTINATION share/doc/iopf/${name})
    endif()
endforeach()
install(FILES LICENSE DESTINATION share/doc/iopf)
