/* The part of elfutils' libdw that unwinds a stack and names its addresses. It is opened when first
 * needed, so iopf builds and runs without it. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Dwfl_Callbacks */
struct libdw_finders {
    void *find_elf;
    int (*find_debug_file)(void);
    void *unused[2];
};

/* Dwfl_Thread_Callbacks */
struct libdw_target {
    pid_t (*next_thread)(void *session, void *context, void **thread_context);
    bool (*get_thread)(void *session, pid_t tid, void *context, void **thread_context);
    bool (*read_word)(void *session, uint64_t address, uint64_t *word, void *context);
    bool (*set_registers)(void *thread, void *thread_context);
    void *unused[2];
};

/* Each is libdw's function of that name after "dwfl_". */
struct libdw {
    void *linux_proc_find_elf;
    void *(*begin)(const struct libdw_finders *finders);
    void (*end)(void *session);
    void (*report_begin)(void *session);
    int (*linux_proc_report)(void *session, pid_t pid);
    int (*report_end)(void *session, void *removed, void *context);
    bool (*attach_state)(void *session, void *elf, pid_t pid, const struct libdw_target *target,
                         void *context);
    bool (*thread_state_registers)(void *thread, int first, unsigned count, const uint64_t *values);
    void (*thread_state_register_pc)(void *thread, uint64_t address);
    int (*getthread_frames)(void *session, pid_t tid, int (*take)(void *frame, void *context),
                            void *context);
    bool (*frame_pc)(void *frame, uint64_t *address, bool *is_innermost);
    void *(*addrmodule)(void *session, uint64_t address);
    const char *(*module_info)(void *module, void *, void *, void *, void *, void *, void *,
                               void *);
    const char *(*module_addrinfo)(void *module, uint64_t address, uint64_t *offset,
                                   Elf64_Sym *symbol, void *, void *, void *);
    void *(*module_getsrc)(void *module, uint64_t address);
    const char *(*lineinfo)(void *row, void *, int *line, void *, void *, void *);
};

/* NULL if it is not installed. */
const struct libdw *libdw_open(void);
