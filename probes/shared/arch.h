/* All that iopf assumes of the processor and its calling convention.
 *
 * The wrappers of open, fcntl and syscall declare the optional arguments as fixed ones, which holds
 * wherever variadic integers travel like named ones. */
#pragma once

#include <sys/syscall.h>

/* Old headers lack these. From 424 on, the numbers are the same on every processor. */
#define ARCH_SYS_IO_URING_SETUP 425
#define ARCH_SYS_IO_URING_ENTER 426
#define ARCH_SYS_CLOSE_RANGE 436

/* The kernel chooses the size of a page, and an Arm kernel may choose either of these. */
enum {
    ARCH_SMALLEST_PAGE = 4096,
    ARCH_LARGEST_PAGE = 65536,
};

/* raw_syscall() returns the result or -errno. It leaves errno alone, is no cancellation point, and
 * cannot enter another preloaded library. Use only calls that Arm has too: openat, and not open.
 *
 * arch_ticks() reads a counter that the processor steps at a steady rate, which the kernel calls
 * ARCH_TICK_SOURCE. */
#if defined(__x86_64__)

#define ARCH_VDSO_CLOCK "__vdso_clock_gettime"
#define ARCH_OLDEST_GLIBC "GLIBC_2.2.5"
#define ARCH_FXSTATAT_GLIBC "GLIBC_2.4"
#define ARCH_RELOCATES_ADDRESS(type)                                                               \
    ((type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_64)
#define ARCH_SYS_STATX 332
#define ARCH_SYS_IO_PGETEVENTS 333
#define ARCH_TICK_SOURCE "tsc"

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return result;
}

static inline unsigned long arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define ARCH_VDSO_CLOCK "__kernel_clock_gettime"
#define ARCH_OLDEST_GLIBC "GLIBC_2.17"
#define ARCH_FXSTATAT_GLIBC "GLIBC_2.17"
#define ARCH_RELOCATES_ADDRESS(type)                                                               \
    ((type) == R_AARCH64_GLOB_DAT || (type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_ABS64)
#define ARCH_SYS_STATX 291
#define ARCH_SYS_IO_PGETEVENTS 292
#define ARCH_TICK_SOURCE "arch_sys_counter"

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long call __asm__("x8") = number;
    register long first __asm__("x0") = a;
    register long second __asm__("x1") = b;
    register long third __asm__("x2") = c;
    register long fourth __asm__("x3") = d;
    register long fifth __asm__("x4") = e;
    register long sixth __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(first)
                     : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
    return first;
}

/* Like rdtsc, it may be read a few instructions early, though never across a system call. */
static inline unsigned long arch_ticks(void)
{
    unsigned long ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

#else
#error                                                                                             \
    "iopf's probes support x86-64 and aarch64; another processor needs its own part of this header"
#endif

#define SYSCALL_PADDED(number, a, b, c, d, e, f, ...)                                              \
    raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* For the few steps of a cached read, which a call would make a third dearer. */
#define HOT static inline __attribute__((always_inline))

#define EXPORT __attribute__((visibility("default")))
