/* A classifier with one hidden layer, trained by plain gradient descent. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    MODEL_BATCH = 32,
    MODEL_INPUTS = 256,
    MODEL_CLASSES = 10
};

struct batch {
    float inputs[MODEL_BATCH][MODEL_INPUTS];
    int labels[MODEL_BATCH];
};

/* All the arrays lie in one block, in host or device memory. */
struct model {
    int hidden;
    struct batch *batch;
    float *losses;         /* [batch] */
    float *input_weights;  /* [hidden][inputs] */
    float *output_weights; /* [classes][hidden] */
    float *activations;    /* [batch][hidden] */
    float *hidden_errors;  /* [batch][hidden] */
    float *output_errors;  /* [batch][classes] */
};

#ifdef __cplusplus
extern "C" {
#endif

size_t model_bytes(int hidden);
struct model model_at(void *block, int hidden);

/* In host memory, with random weights. Free its `batch`. */
struct model model_new(int hidden);

/* Both train on one batch and return its mean loss. */
float model_step_cpu(const struct model *model, const struct batch *batch);
float model_step_cuda(const struct model *model, const struct batch *batch);

/* Copies the model to the GPU. Returns false if there is none. */
bool model_copy_to_cuda(const struct model *host, struct model *device);

#ifdef __cplusplus
}
#endif
