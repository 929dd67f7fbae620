/* The registers from which a stack is unwound, as perf events and as DWARF number them. */
#pragma once

#include <asm/perf_regs.h>
#include <stdint.h>

/* `struct registers` is in the order in which a perf event writes PERF_REGISTERS. DWARF_REGISTERS
 * has the numbers of those before the instruction. */
#if defined(__x86_64__)

struct registers {
    uint64_t frame_pointer, stack_pointer, instruction;
};

#define PERF_REGISTERS (1 << PERF_REG_X86_BP | 1 << PERF_REG_X86_SP | 1 << PERF_REG_X86_IP)
#define DWARF_REGISTERS {6, 7}
#define ADDRESS_BITS UINT64_MAX

#elif defined(__aarch64__)

struct registers {
    uint64_t frame_pointer, return_address, stack_pointer, instruction;
};

#define PERF_REGISTERS (UINT64_C(15) << PERF_REG_ARM64_X29)
#define DWARF_REGISTERS {29, 30, 31}
/* Pointer authentication signs a return address in the bits above these. */
#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

#endif
