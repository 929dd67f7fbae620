#include "markup.h"

#include "base/text.h"
#include "wording.h"

#include <stdarg.h>
#include <string.h>

extern const char page_css[];

static void put_escaped(FILE *out, const char *raw)
{
    char *text = text_printable(raw);
    for (const char *letter = text; *letter; letter++) {
        if (strchr("<>&\"'", *letter))
            fprintf(out, "&#%d;", *letter);
        else
            fputc(*letter, out);
    }
    free(text);
}

void put(FILE *out, const char *markup, ...)
{
    va_list texts;
    va_start(texts, markup);
    for (; *markup; markup++) {
        if (*markup == '$')
            put_escaped(out, va_arg(texts, const char *));
        else
            fputc(*markup, out);
    }
    va_end(texts);
}

struct quantity percent_text(int64_t part, int64_t whole, int decimals)
{
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%.*f%%", decimals, percent_of(part, whole));
    return result;
}

void put_page_start(FILE *out, const char *title)
{
    put(out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>iopf: $</title>\n",
        title);
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n", page_css);
}

void put_bar(FILE *out, const struct device_time *time, double length)
{
    struct share shares[MAX_SHARES];
    size_t count = device_shares(time, shares);
    fprintf(out, "<div class=\"bar\" aria-hidden=\"true\" style=\"width:%.2f%%\">", 100 * length);
    for (const struct share *share = shares; share < shares + count; share++)
        put(out, "<span class=\"$\" style=\"width:$\" title=\"$\"></span>", share->id,
            percent_text(share->time, time->span, 2).text, share->label);
    put(out, "</div>\n");
}
