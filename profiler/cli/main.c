#include "base/memory.h"
#include "cli/options.h"

#include <locale.h>
#include <string.h>

static const struct command *const commands[] = {&run_command,     &report_command,
                                                 &compare_command, &predict_command,
                                                 &import_command,  &doctor_command};

static void print_help(void)
{
    puts("Usage: iopf COMMAND [ARGUMENT]...\n\n"
         "Finds out whether data loading keeps a training job's GPU idle.\n\nCommands:");
    for (size_t index = 0; index < COUNT(commands); index++)
        printf("  %-9s%s\n", commands[index]->name, commands[index]->purpose);
    puts("\nStart with 'iopf run -- python train.py'. Every command has its own --help.");
}

int main(int count, char **arguments)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    if (count < 2) {
        say("no command given; see 'iopf --help'");
        return EXIT_USAGE;
    }
    const char *name = arguments[1];
    for (size_t index = 0; index < COUNT(commands); index++)
        if (strcmp(name, commands[index]->name) == 0)
            return commands[index]->main(count - 1, arguments + 1);
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        puts("iopf " IOPF_VERSION);
        return EXIT_SUCCESS;
    }
    say("unknown command '%s'; see 'iopf --help'", name);
    return EXIT_USAGE;
}
