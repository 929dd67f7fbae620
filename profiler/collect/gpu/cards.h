/* The machine's GPUs as their driver measures them, which needs no trace of the job. */
#pragma once

#include "collect/gpu/card_reading.h"
#include "store/event.h"

struct cards {
    enum card_driver driver;
    size_t count;
};

/* NVIDIA's if there are any, since an AMD card beside them mostly drives the screen. It can take
 * seconds. */
struct cards cards_open(void);

/* The processes that hold the GPU replace those in `pids`. */
struct card_reading cards_read(struct cards cards, size_t index, card_pid_list *pids);
