/* NVIDIA's cards, through its management library. */
#pragma once

#include "collect/gpu/card_reading.h"

/* Returns the number of GPUs, which is 0 without a driver. It can take seconds. */
size_t nvml_open(void);
void nvml_read(struct card_reading *reading, card_pid_list *pids);
