#include "stages.h"

#include <err.h>

enum {
    BLOCK = 128
};

static void check(cudaError_t result)
{
    if (result != cudaSuccess)
        errx(1, "CUDA failed: %s; try --device cpu", cudaGetErrorString(result));
}

#define DEFINE_KERNEL(stage, count)                                                                \
    __global__ void stage##_kernel(struct model model)                                             \
    {                                                                                              \
        int index = blockIdx.x * BLOCK + threadIdx.x;                                              \
        if (index < (count))                                                                       \
            stage(model, index);                                                                   \
    }
FOR_EACH_STAGE(DEFINE_KERNEL, model.hidden)

bool model_copy_to_cuda(const struct model *host, struct model *device)
{
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0)
        return false;
    void *block = NULL;
    check(cudaMalloc(&block, model_bytes(host->hidden)));
    check(cudaMemcpy(block, host->batch, model_bytes(host->hidden), cudaMemcpyHostToDevice));
    *device = model_at(block, host->hidden);
    return true;
}

// clang-format off
#define LAUNCH(stage, count) stage##_kernel<<<((count) + BLOCK - 1) / BLOCK, BLOCK>>>(*model);
// clang-format on

float model_step_cuda(const struct model *model, const struct batch *batch)
{
    check(cudaMemcpy(model->batch, batch, sizeof *batch, cudaMemcpyHostToDevice));
    FOR_EACH_STAGE(LAUNCH, model->hidden)
    check(cudaGetLastError());
    float losses[MODEL_BATCH];
    check(cudaMemcpy(losses, model->losses, sizeof losses, cudaMemcpyDeviceToHost));
    return mean_loss(losses);
}
