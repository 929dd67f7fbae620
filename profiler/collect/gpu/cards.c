#include "collect/gpu/cards.h"

#include "collect/gpu/amdgpu.h"
#include "collect/gpu/nvml.h"

#include <sys/param.h>

struct cards cards_open(void)
{
    size_t nvidia = nvml_open(), amd = nvidia ? 0 : amdgpu_open();
    return (struct cards){.driver = amd ? DRIVER_AMDGPU : DRIVER_NVML,
                          .count = MIN(nvidia + amd, EVENT_MAX_CARD)};
}

struct card_reading cards_read(struct cards cards, size_t index, card_pid_list *pids)
{
    struct card_reading reading = {(int64_t)index, {0}, "", -1, -1, -1, -1, -1, -1, -1};
    pids->count = 0;
    (cards.driver == DRIVER_AMDGPU ? amdgpu_read : nvml_read)(&reading, pids);
    return reading;
}
