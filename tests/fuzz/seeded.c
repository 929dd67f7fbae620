/* Runs a fuzz target on seeded random input, as a quick property test. */
#include "common.h"

enum {
    ROUNDS = 1500,
    MAX_BYTES = 2000
};

int main(void)
{
    unsigned short state[3] = {4, 5, 6};
    for (int round = 0; round < ROUNDS; round++) {
        uint8_t data[MAX_BYTES];
        size_t size = (size_t)nrand48(state) % MAX_BYTES;
        for (size_t index = 0; index < size; index++)
            data[index] = (uint8_t)(nrand48(state) >> 8);
        LLVMFuzzerTestOneInput(data, size);
    }
    return 0;
}
