/* AMD's cards, through the files that the kernel's amdgpu driver keeps in /sys. */
#pragma once

#include "collect/gpu/card_reading.h"

/* Returns the number of GPUs. */
size_t amdgpu_open(void);
void amdgpu_read(struct card_reading *reading, card_pid_list *pids);
