#include "random.h"
#include "stages.h"

#include <err.h>
#include <stdlib.h>

size_t model_bytes(int hidden)
{
    size_t per_unit = MODEL_INPUTS + MODEL_CLASSES + 2 * MODEL_BATCH;
    size_t fixed = (size_t)MODEL_BATCH * (1 + MODEL_CLASSES);
    return sizeof(struct batch) + sizeof(float) * (fixed + per_unit * (size_t)hidden);
}

struct model model_at(void *block, int hidden)
{
    size_t units = (size_t)hidden;
    struct model model = {hidden, block};
    model.losses = (float *)(model.batch + 1);
    model.input_weights = model.losses + MODEL_BATCH;
    model.output_weights = model.input_weights + units * MODEL_INPUTS;
    model.activations = model.output_weights + units * MODEL_CLASSES;
    model.hidden_errors = model.activations + units * MODEL_BATCH;
    model.output_errors = model.hidden_errors + units * MODEL_BATCH;
    return model;
}

static void randomize(float *weights, int count, int fan_in)
{
    for (int index = 0; index < count; index++) {
        float uniform =
            (float)(random_from((uint64_t)index * 977 + (uint64_t)fan_in) % 2001) / 1000 - 1;
        weights[index] = uniform / sqrtf((float)fan_in);
    }
}

struct model model_new(int hidden)
{
    void *block = calloc(1, model_bytes(hidden));
    if (!block)
        err(1, "cannot make the model");
    struct model model = model_at(block, hidden);
    randomize(model.input_weights, hidden * MODEL_INPUTS, MODEL_INPUTS);
    randomize(model.output_weights, hidden * MODEL_CLASSES, hidden);
    return model;
}

#define RUN_IN_A_LOOP(stage, count)                                                                \
    for (int index = 0; index < (count); index++)                                                  \
        stage(*model, index);

float model_step_cpu(const struct model *model, const struct batch *batch)
{
    *model->batch = *batch;
    FOR_EACH_STAGE(RUN_IN_A_LOOP, model->hidden)
    return mean_loss(model->losses);
}
