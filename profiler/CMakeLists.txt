# Each folder is a stage, and a library of its own. It may include only from the stages that it USES,
# and from theirs; tests/structure/test_includes.py holds it to that.
function(add_stage folder job)
    cmake_parse_arguments(ARG "" "" "USES;LIBRARIES" ${ARGN})
    string(REPLACE / - target iopf-${folder})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    add_library(${target} STATIC ${sources})
    list(TRANSFORM ARG_USES REPLACE / -)
    list(TRANSFORM ARG_USES PREPEND iopf-)
    target_link_libraries(${target} PUBLIC ${ARG_USES} ${ARG_LIBRARIES})
    target_link_libraries(iopf-core INTERFACE ${target})
endfunction()

add_library(iopf-core INTERFACE) # all of them

add_stage(base "Memory, text, units and tables" LIBRARIES m ${CMAKE_DL_LIBS})
add_stage(store "Events, and the files that hold them" USES base LIBRARIES lib::sqlite3 lib::zstd)
add_stage(model "Causes, thresholds and the summary's types" USES store)

add_stage(collect/host "Reads what the machine says of itself" USES store)
add_stage(collect/job "Starts the job, and passes on its signals and output" USES collect/host)
add_stage(collect/spool "Turns the probes' records into events" USES collect/job)
add_stage(collect/gpu "Samples the cards, and checks CUPTI" USES collect/spool)
add_stage(collect/stacks "Samples Python and native stacks" USES collect/spool)
add_stage(collect "Records one job" USES collect/gpu collect/stacks LIBRARIES Threads::Threads)
add_stage(import "Turns other profilers' traces into events" USES store LIBRARIES lib::z)

add_stage(what_if "Predicts what a change would gain" USES model)
add_stage(analyze/survey "Lists the threads, files and GPUs, and who woke whom" USES model)
add_stage(analyze/code "Tells the trainer's loading code from its model code" USES analyze/survey)
add_stage(analyze/roles "Tells the trainer from the loader's threads" USES analyze/code)
add_stage(analyze/steps "Finds steps and epochs, and chooses the window" USES analyze/roles)
add_stage(analyze/storage "Gives reads and stalls to files and places" USES analyze/survey)
add_stage(analyze/attribute "Gives each idle gap its cause" USES analyze/steps analyze/storage)
add_stage(analyze/conclude "Reaches one rank's verdict" USES analyze/attribute)
add_stage(analyze/ranks "Joins ranks, and finds the straggler" USES analyze/conclude)
add_stage(analyze "Runs those stages in order" USES analyze/ranks what_if)

add_stage(compare "Sets runs side by side" USES model)
add_stage(disk_replay "Measures or assumes other storage"
    USES analyze/storage what_if LIBRARIES Threads::Threads)
add_stage(merge "Joins run files" USES analyze/ranks)
add_stage(live "Follows a growing run, or watches a job from outside" USES analyze collect)

target_include_directories(iopf-base PUBLIC . ${PROJECT_SOURCE_DIR}/probes)
target_compile_definitions(iopf-base PUBLIC
    IOPF_VERSION="${PROJECT_VERSION}" IOPF_PROBE_DIR="${IOPF_PROBE_DIR}")
if(IOPF_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(iopf-base PUBLIC ${sanitizers})
    target_link_options(iopf-base PUBLIC ${sanitizers})
endif()
if(TARGET lib::uring)
    target_compile_definitions(iopf-disk_replay PRIVATE HAVE_LIBURING)
    target_link_libraries(iopf-disk_replay PRIVATE lib::uring)
endif()

add_executable(signal-witness witness/main.c)
target_include_directories(signal-witness PRIVATE .)
set_target_properties(signal-witness PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${IOPF_PROBE_DIR})
install(TARGETS signal-witness RUNTIME DESTINATION ${IOPF_PROBE_DIR})

file(GLOB sources CONFIGURE_DEPENDS cli/*.c)
add_executable(iopf ${sources})
target_link_libraries(iopf PRIVATE iopf-core iopf-reports)
add_dependencies(iopf iopf-preload iopf-io iopf-cuda signal-witness)
install(TARGETS iopf RUNTIME DESTINATION bin)

set(manual ${PROJECT_BINARY_DIR}/share/man/man1/iopf.1)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1)
add_custom_command(TARGET iopf POST_BUILD COMMAND iopf --manual > ${manual} BYPRODUCTS ${manual})
install(FILES ${manual} DESTINATION share/man/man1)
