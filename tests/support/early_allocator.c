/* An allocator that opens, maps and locks on its first call, which comes before any constructor. */
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HEADER = 64
};

void *malloc(size_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char *next;
    pthread_mutex_lock(&lock);
    if (!next) {
        char setting = 0;
        int file = open("/proc/sys/vm/overcommit_memory", O_RDONLY);
        if (read(file, &setting, 1) < 0 || close(file) != 0)
            _exit(1);
        next = mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    char *memory = next + HEADER;
    next = memory + (size + HEADER - 1) / HEADER * HEADER;
    pthread_mutex_unlock(&lock);
    memcpy(memory - HEADER, &size, sizeof size);
    return memory;
}

/* Memory is never reused, so it is zero already. */
void *calloc(size_t count, size_t size)
{
    void *(*volatile allocate)(size_t) = malloc;
    return allocate(count * size);
}

void *realloc(void *old, size_t size)
{
    size_t old_size = 0;
    if (old)
        memcpy(&old_size, (char *)old - HEADER, sizeof old_size);
    void *memory = malloc(size);
    return old ? memcpy(memory, old, old_size < size ? old_size : size) : memory;
}

void free(void *memory)
{
}

/* The shim starts after this, and the loader has allocated nothing through it yet. */
__attribute__((constructor)) static void allocate_early(void)
{
    void *(*volatile allocate)(size_t) = malloc;
    allocate(1);
}
