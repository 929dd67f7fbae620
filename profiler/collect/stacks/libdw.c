#include "collect/stacks/libdw.h"

#include <dlfcn.h>
#include <stddef.h>

#define FIND(name) (functions->name = dlsym(library, "dwfl_" #name))

static bool find_all(struct libdw *functions, void *library)
{
    return FIND(linux_proc_find_elf) && FIND(begin) && FIND(end) && FIND(report_begin) &&
           FIND(linux_proc_report) && FIND(report_end) && FIND(attach_state) &&
           FIND(thread_state_registers) && FIND(thread_state_register_pc) &&
           FIND(getthread_frames) && FIND(frame_pc) && FIND(addrmodule) && FIND(module_info) &&
           FIND(module_addrinfo) && FIND(module_getsrc) && FIND(lineinfo);
}

const struct libdw *libdw_open(void)
{
    static struct libdw functions;
    static bool was_sought, is_found;
    if (!was_sought) {
        void *library = dlopen("libdw.so.1", RTLD_LAZY);
        is_found = library && find_all(&functions, library);
        was_sought = true;
    }
    return is_found ? &functions : NULL;
}
