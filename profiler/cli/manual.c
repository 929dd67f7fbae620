#include "cli/manual.h"

#include <string.h>

static void put_roff(const char *text, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        const char *escape = text[at] == '-'    ? "\\-"
                             : text[at] == '\'' ? "\\(aq"
                             : text[at] == '\\' ? "\\e"
                                                : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(text[at]);
    }
}

static void put_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_roff(text, strlen(text));
    fputs(after, stdout);
}

/* Remarks follow the examples, after an empty line. */
static void put_examples(const char *examples)
{
    const char *remarks = strstr(examples, "\n\n");
    puts(".PP\n.in -7n\n.nf");
    put_roff(examples, remarks ? (size_t)(remarks + 1 - examples) : strlen(examples));
    puts(".fi\n.in");
    if (remarks)
        put_between(".PP\n", remarks + 2, "");
}

static void put_command(const struct command *command)
{
    printf(".SS iopf %s ", command->name);
    put_between("", command->arguments, "\n");
    put_between("", command->purpose, ".\n");
    for (const struct option_spec *option = command->options; option->name; option++) {
        fputs(".TP\n", stdout);
        if (option->letter)
            printf("\\fB\\-%c\\fR, ", option->letter);
        put_between("\\fB\\-\\-", option->name, "\\fR");
        put_between(" \\fI", option->value ? option->value : "", "\\fR\n");
        put_between("", option->help, "\n");
    }
    put_examples(command->examples);
}

void manual_print(const struct command *const commands[], size_t count)
{
    puts(
        ".TH IOPF 1 \"\" \"iopf " IOPF_VERSION "\"\n.nh\n.ad l\n"
        ".SH NAME\niopf \\- find out whether data loading keeps a training job's GPU idle\n"
        ".SH SYNOPSIS\n.B iopf\n.I COMMAND\n[\\fIARGUMENT\\fR]...\n"
        ".SH DESCRIPTION\nFrom one run of an unchanged job, and without root, iopf says how long "
        "the GPU sat\n"
        "idle, whether data loading was why, which files or workers held it up, and what a faster\n"
        "disk would gain.\n.SH COMMANDS");
    for (size_t index = 0; index < count; index++)
        put_command(commands[index]);
    puts(
        ".SH EXIT STATUS\n.B iopf run\nexits as the job did; with 125 if it fails before the "
        "launch, and with 126 or 127 as\n"
        ".BR env (1)\ndoes. The other commands exit with 0, with 1 on an error, with 2 on wrong "
        "usage, and\n"
        "with 3 when a check of\n.B \\-\\-fail\\-if\nfails.\n"
        ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off on a terminal too.\n"
        ".TP\n.BR LANG \", \" LC_CTYPE \", \" LC_ALL\nText is ASCII unless the locale is UTF\\-8.");
}
