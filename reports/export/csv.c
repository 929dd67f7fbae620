#include "export/export.h"

#include "base/text.h"

#include <string.h>

static void *begin(FILE *out, const char *path)
{
    fputs("kind,name,start_ns,end_ns,host,rank,pid,tid,path,bytes,offset,gpu,stream,waker_tid,"
          "details\n",
          out);
    return out;
}

/* A spreadsheet takes what starts with one of these for a formula, unless a quote comes first. */
static void put_text(FILE *out, const char *raw, char after)
{
    if (raw && *raw) {
        char *text = text_printable(raw);
        fputs(strchr("=+-@", text[strspn(text, " ")]) ? "\"'" : "\"", out);
        for (const char *letter = text; *letter; letter++) {
            if (*letter == '"')
                putc_unlocked('"', out);
            putc_unlocked(*letter, out);
        }
        putc_unlocked('"', out);
        free(text);
    }
    putc_unlocked(after, out);
}

static void put_numbers(FILE *out, const int64_t *numbers, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        if (numbers[index] != NOT_MEASURED)
            fprintf(out, "%lld", (long long)numbers[index]);
        putc_unlocked(',', out);
    }
}

static void add_row(void *out, const struct row *row)
{
    const int64_t owner[] = {row->rank, row->pid, row->tid};
    const int64_t rest[] = {row->bytes, row->offset, row->gpu, row->stream, row->waker_tid};
    fprintf(out, "%s,", row->kind);
    put_text(out, row->name, ',');
    fprintf(out, "%lld,%lld,", (long long)row->start, (long long)row->end);
    put_text(out, row->host, ',');
    put_numbers(out, owner, COUNT(owner));
    put_text(out, row->path, ',');
    put_numbers(out, rest, COUNT(rest));
    put_text(out, row->details, '\n');
}

static bool end(void *out, struct error *error)
{
    return true;
}

const struct export_format export_csv = {"csv", false, begin, NULL, add_row, end};
