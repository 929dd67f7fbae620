set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css css HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," css "${css}")
file(GENERATE OUTPUT page_css.c CONTENT "const char page_css[] = {${css}0};\n")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(iopf-reports STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/page_css.c)
target_include_directories(iopf-reports PUBLIC .)
target_link_libraries(iopf-reports PUBLIC iopf-core PRIVATE lib::json-c)
