add_executable(iopf-sample-train c/dataset.c c/loader.c c/model.c c/reading.c c/train.c)
target_link_libraries(iopf-sample-train PRIVATE Threads::Threads m)
install(TARGETS iopf-sample-train RUNTIME DESTINATION bin)

if(TARGET lib::uring)
    target_compile_definitions(iopf-sample-train PRIVATE HAVE_LIBURING)
    target_link_libraries(iopf-sample-train PRIVATE lib::uring)
endif()

if(CMAKE_CUDA_COMPILER)
    target_sources(iopf-sample-train PRIVATE c/model_cuda.cu)
    target_compile_definitions(iopf-sample-train PRIVATE HAVE_CUDA)
endif()
