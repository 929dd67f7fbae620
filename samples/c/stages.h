/* A training step's arithmetic, one element at a time, shared by the CPU loops and the CUDA
 * kernels. */
#pragma once

#include "model.h"

#include <math.h>

#ifdef __CUDACC__
#define STAGE static inline __host__ __device__
#else
#define STAGE static inline
#endif

/* Each stage's function, and how many elements it has. */
#define FOR_EACH_STAGE(RUN, hidden)                                                                \
    RUN(activate, MODEL_BATCH *(hidden))                                                           \
    RUN(classify, MODEL_BATCH)                                                                     \
    RUN(propagate_error, MODEL_BATCH *(hidden))                                                    \
    RUN(update_output_weight, MODEL_CLASSES *(hidden))                                             \
    RUN(update_input_weight, (hidden) * MODEL_INPUTS)

#define LEARNING_RATE (0.02f / MODEL_BATCH)

STAGE void activate(struct model model, int index)
{
    const float *inputs = model.batch->inputs[index / model.hidden];
    const float *weights = &model.input_weights[(size_t)(index % model.hidden) * MODEL_INPUTS];
    float sum = 0;
    for (int input = 0; input < MODEL_INPUTS; input++)
        sum += weights[input] * inputs[input];
    model.activations[index] = sum > 0 ? sum : 0;
}

STAGE void classify(struct model model, int row)
{
    float *errors = &model.output_errors[(size_t)row * MODEL_CLASSES];
    float largest = -INFINITY, total = 0;
    for (int label = 0; label < MODEL_CLASSES; label++) {
        float score = 0;
        for (int unit = 0; unit < model.hidden; unit++)
            score += model.output_weights[label * model.hidden + unit] *
                     model.activations[row * model.hidden + unit];
        errors[label] = score;
        largest = fmaxf(largest, score);
    }
    for (int label = 0; label < MODEL_CLASSES; label++)
        total += expf(errors[label] - largest);
    int truth = model.batch->labels[row];
    model.losses[row] = logf(total) + largest - errors[truth];
    for (int label = 0; label < MODEL_CLASSES; label++)
        errors[label] = expf(errors[label] - largest) / total - (label == truth ? 1.0f : 0.0f);
}

STAGE void propagate_error(struct model model, int index)
{
    int row = index / model.hidden, unit = index % model.hidden;
    float sum = 0;
    for (int label = 0; label < MODEL_CLASSES; label++)
        sum += model.output_errors[row * MODEL_CLASSES + label] *
               model.output_weights[label * model.hidden + unit];
    model.hidden_errors[index] = model.activations[index] > 0 ? sum : 0;
}

STAGE void update_output_weight(struct model model, int index)
{
    int label = index / model.hidden, unit = index % model.hidden;
    float gradient = 0;
    for (int row = 0; row < MODEL_BATCH; row++)
        gradient += model.output_errors[row * MODEL_CLASSES + label] *
                    model.activations[row * model.hidden + unit];
    model.output_weights[index] -= LEARNING_RATE * gradient;
}

STAGE void update_input_weight(struct model model, int index)
{
    int unit = index / MODEL_INPUTS, input = index % MODEL_INPUTS;
    float gradient = 0;
    for (int row = 0; row < MODEL_BATCH; row++)
        gradient +=
            model.hidden_errors[row * model.hidden + unit] * model.batch->inputs[row][input];
    model.input_weights[index] -= LEARNING_RATE * gradient;
}

static inline float mean_loss(const float losses[MODEL_BATCH])
{
    float sum = 0;
    for (int row = 0; row < MODEL_BATCH; row++)
        sum += losses[row];
    return sum / MODEL_BATCH;
}
