add_library(iopf-core STATIC
    base/error.c base/memory.c base/table.c base/text.c base/units.c
    collect/arena.c collect/disks.c collect/drain.c collect/files.c collect/gpu.c collect/job.c
    collect/kernel_counts.c collect/limits.c collect/mappings.c collect/mounts.c collect/programs.c
    collect/recorder.c collect/rings.c collect/sampler.c collect/tasks.c collect/translate.c
    collect/cards.c collect/cupti_check.c collect/nvml.c collect/trial.c
    store/block.c store/part.c store/run.c store/run_file.c
    analyze/access.c analyze/analyze.c analyze/beats.c analyze/blame.c analyze/coverage.c
    analyze/crowding.c analyze/data_use.c analyze/devices.c analyze/distinct.c analyze/doubts.c
    analyze/evidence.c analyze/feeders.c analyze/file_table.c analyze/findings.c
    analyze/findings_loader.c analyze/findings_storage.c analyze/findings_trainer.c analyze/gpus.c
    analyze/histogram.c analyze/host.c analyze/ledger.c analyze/loads.c analyze/mapped.c
    analyze/marks.c analyze/mounts.c analyze/outlook.c analyze/passes.c analyze/patterns.c
    analyze/phases.c analyze/pipeline.c analyze/places.c analyze/replay.c analyze/roles.c
    analyze/software.c analyze/storage.c analyze/summary.c analyze/survey.c analyze/timeline.c
    analyze/trainers.c analyze/turnover.c analyze/verdict.c analyze/window.c
    analyze/cards.c analyze/findings_gpu.c analyze/ranges.c analyze/turns.c
    predict/what_if.c)
target_include_directories(iopf-core PUBLIC . ${PROJECT_SOURCE_DIR}/probes)
target_compile_definitions(iopf-core PUBLIC
    IOPF_VERSION="${PROJECT_VERSION}" IOPF_PROBE_DIR="${IOPF_PROBE_DIR}")
target_link_libraries(iopf-core PUBLIC
    lib::sqlite3 lib::zstd Threads::Threads ${CMAKE_DL_LIBS} m)
if(IOPF_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(iopf-core PUBLIC ${sanitizers})
    target_link_options(iopf-core PUBLIC ${sanitizers})
endif()

add_executable(iopf
    cli/doctor.c cli/main.c cli/options.c cli/outputs.c cli/predict.c cli/render.c
    cli/report.c cli/run.c)
target_link_libraries(iopf PRIVATE iopf-core iopf-reports)
add_dependencies(iopf iopf-io iopf-cuda)
install(TARGETS iopf RUNTIME DESTINATION bin)
