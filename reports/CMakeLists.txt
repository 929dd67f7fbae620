set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.css)
file(READ page.css css HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," css "${css}")
file(GENERATE OUTPUT page_css.c CONTENT "const char page_css[] = {${css}0};\n")

add_library(iopf-reports STATIC
    html.c json.c tables.c text.c wording.c ${CMAKE_CURRENT_BINARY_DIR}/page_css.c)
target_include_directories(iopf-reports PUBLIC .)
target_link_libraries(iopf-reports PUBLIC iopf-core PRIVATE lib::json-c)
