#include "base/memory.h"
#include "base/text.h"
#include "cli/manual.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>

static const struct command *const commands[] = {
    &run_command,   &report_command, &compare_command, &predict_command, &top_command,
    &merge_command, &import_command, &export_command,  &doctor_command};

static void print_help(void)
{
    puts("Usage: iopf COMMAND [ARGUMENT]...\n\n"
         "Finds out whether data loading keeps a training job's GPU idle.\n\nCommands:");
    for (size_t index = 0; index < COUNT(commands); index++)
        printf("  %-9s%s\n", commands[index]->name, commands[index]->purpose);
    puts("\nStart with 'iopf run -- python train.py'. Every command has its own --help,\n"
         "and 'iopf --manual | man -l -' shows them all.");
}

/* Names are read as UTF-8 whatever the user's locale is. CentOS 7 has no C.UTF-8. */
static void choose_locale(void)
{
    terminal_takes_utf8 = setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    if (!terminal_takes_utf8 && !setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "en_US.UTF-8");
}

static const struct command *find_command(const char *name)
{
    for (size_t index = 0; index < COUNT(commands); index++)
        if (strcmp(name, commands[index]->name) == 0)
            return commands[index];
    return NULL;
}

static int refuse(const char *name)
{
    const char *names[COUNT(commands) + 1] = {0};
    for (size_t index = 0; index < COUNT(commands); index++)
        names[index] = commands[index]->name;
    const char *meant = closest_name(name, names);
    if (meant)
        say("unknown command '%s'; did you mean 'iopf %s'?", name, meant);
    else if (text_starts_with(name, "python") || strchr(name, '/') || strcmp(name, "--") == 0)
        say("unknown command '%s'; to profile a job, use 'iopf run -- COMMAND'", name);
    else
        say("unknown command '%s'; see 'iopf --help'", name);
    return EXIT_USAGE;
}

int main(int count, char **arguments)
{
    choose_locale();
    if (count < 2) {
        say("no command given; see 'iopf --help'");
        return EXIT_USAGE;
    }
    const char *name = arguments[1];
    const struct command *command = find_command(name);
    if (command)
        return command->main(count - 1, arguments + 1);
    if (strcmp(name, "help") == 0 && count > 2 && (command = find_command(arguments[2])))
        return command->main(2, (char *[]){arguments[2], "--help", NULL});
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_help();
    else if (strcmp(name, "--version") == 0)
        puts("iopf " IOPF_VERSION);
    else if (strcmp(name, "--manual") == 0)
        manual_print(commands, COUNT(commands));
    else
        return refuse(name);
    return EXIT_SUCCESS;
}
