#include "double.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int64_t double_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

struct double_card *double_map_cards(void)
{
    const char *path = getenv("DOUBLE_CARDS");
    if (!path)
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC);
    void *cards = mmap(NULL, DOUBLE_MAX_GPUS * sizeof(struct double_card), PROT_READ | PROT_WRITE,
                       MAP_SHARED, file, 0);
    close(file);
    return cards == MAP_FAILED ? NULL : cards;
}
