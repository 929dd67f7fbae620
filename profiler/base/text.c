#include "base/text.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum {
    LAST_ASCII = 0x7f,
    LAST_CODE_POINT = 0x10ffff
};

bool terminal_takes_utf8;

static char *escaped(const char *bytes, bool controls_too, wchar_t highest)
{
    size_t left = strlen(bytes);
    char *result = checked(malloc(4 * left + 1));
    char *out = result;
    for (size_t size = 0; left > 0; bytes += size, left -= size) {
        wchar_t letter = 0;
        size = mbrtowc(&letter, bytes, left, &(mbstate_t){0});
        if (size > left || letter > highest || (controls_too && !iswprint(letter))) {
            size = 1;
            out += sprintf(out, "\\x%02x", (unsigned char)*bytes);
        } else {
            out = mempcpy(out, bytes, size);
        }
    }
    *out = '\0';
    return result;
}

char *text_valid(const char *bytes)
{
    return escaped(bytes, false, LAST_CODE_POINT);
}

char *text_printable(const char *bytes)
{
    return escaped(bytes, true, LAST_CODE_POINT);
}

char *text_for_terminal(const char *bytes)
{
    return escaped(bytes, true, terminal_takes_utf8 ? LAST_CODE_POINT : LAST_ASCII);
}

char *text_shell_word(const char *bytes)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=.,/:@%";
    if (bytes[0] && !bytes[strspn(bytes, plain)])
        return text_copy(bytes);
    char *result = checked(malloc(4 * strlen(bytes) + 3));
    char *out = stpcpy(result, "'");
    for (; *bytes; bytes++)
        out = *bytes == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, bytes, 1);
    stpcpy(out, "'");
    return result;
}

bool text_is_among(const char *text, const char *const list[])
{
    while (*list && strcmp(text, *list) != 0)
        list++;
    return *list != NULL;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
