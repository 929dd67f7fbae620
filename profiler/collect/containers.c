#include "collect/containers.h"

#include "base/memory.h"
#include "base/text.h"
#include "record.h"

#include <string.h>

/* With --contain, /dev/shm is the container's own. */
#define SPOOL_INSIDE "/.iopf-spool"

/* The runtime reads this folder's scripts in order, the image's own environment among them. */
#define SCRIPT_INSIDE "/.singularity.d/env/99-zz-iopf.sh"

static bool asks_to_write(const char *word)
{
    bool is_short_options =
        word[0] == '-' && word[1] != '-' && word[1 + strspn(word + 1, "cCefipuw")] == '\0';
    return strcmp(word, "--writable") == 0 || (is_short_options && strchr(word, 'w'));
}

enum container containers_find(char *const command[])
{
    for (; *command && !ONE_OF(basename(*command), "apptainer", "singularity"); command++)
        ;
    for (; *command && !ONE_OF(*command, "exec", "run", "shell"); command++)
        ;
    if (!*command)
        return CONTAINER_NONE;
    /* The options end at the image: a word that is no option's value. */
    for (command++; *command && (**command == '-' || *command[-1] == '-'); command++)
        if (asks_to_write(*command))
            return CONTAINER_WRITABLE;
    return getenv("APPTAINER_WRITABLE") || getenv("SINGULARITY_WRITABLE") ? CONTAINER_WRITABLE
                                                                          : CONTAINER_READ_ONLY;
}

/* Apptainer takes Singularity's names too, and is silent about that if the two agree. */
static void set_for_both(const char *ending, const char *value)
{
    static const char *const prefixes[] = {"APPTAINER", "SINGULARITY"};
    for (size_t index = 0; value && index < COUNT(prefixes); index++) {
        char *name = text_format("%s%s", prefixes[index], ending);
        setenv(name, value, 1);
        free(name);
    }
}

void containers_bind(const struct probes *probes, const char *spool_path)
{
    char *folder = checked(strndup(probes->io, (size_t)(strrchr(probes->io, '/') - probes->io)));
    const char *others =
        getenv("APPTAINER_BIND") ? getenv("APPTAINER_BIND") : getenv("SINGULARITY_BIND");
    char *binds = text_format("%s%s%s:%s:ro,%s/container.sh:" SCRIPT_INSIDE ":ro,%s:" SPOOL_INSIDE,
                              others ? others : "", others && *others ? "," : "", folder, folder,
                              folder, spool_path);
    if (!strchr(folder, ',')) {
        set_for_both("_BIND", binds);
        set_for_both("ENV_" SPOOL_VARIABLE, SPOOL_INSIDE);
        set_for_both("ENV_" CUPTI_VARIABLE, probes->cupti);
        set_for_both("ENV_IOPF_SHIM", probes->io);
        set_for_both("ENV_IOPF_CUDA_PROBE", probes->cuda);
        set_for_both("ENV_IOPF_PYTHON_HOOK", probes->python);
    }
    free(binds);
    free(folder);
}

bool containers_is_runtime(const char *path)
{
    return strstr(path, "/libexec/apptainer/") || strstr(path, "/libexec/singularity/");
}
