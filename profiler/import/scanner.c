#include "import/scanner.h"

#include <ctype.h>
#include <string.h>

enum {
    LOOKAHEAD = 1024
};

/* Keeps enough ahead to judge a quote by what follows it. Returns false at the end. */
static inline bool fill(struct scanner *scanner)
{
    size_t left = (size_t)(scanner->end - scanner->next);
    if (left < LOOKAHEAD && !scanner->is_drained) {
        if (left > 0)
            memmove(scanner->buffer, scanner->next, left);
        int got = gzread(scanner->file, scanner->buffer + left,
                         (unsigned)(sizeof scanner->buffer - left - 1));
        scanner->is_drained = got <= 0;
        scanner->next = scanner->buffer;
        scanner->end = scanner->buffer + left + (got > 0 ? got : 0);
        *scanner->end = '\0';
        scanner->progress("Reading the trace",
                          (double)gzoffset(scanner->file) / scanner->file_size);
    }
    return scanner->next < scanner->end;
}

static bool refuse(struct scanner *scanner, enum scanner_refusal refusal)
{
    scanner->refusal = refusal;
    scanner->is_drained = true;
    scanner->next = scanner->end;
    return false;
}

static inline bool is_space(int byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

int scanner_peek(struct scanner *scanner)
{
    while (fill(scanner) && is_space(*scanner->next))
        scanner->next++;
    return scanner->next < scanner->end ? *scanner->next : SCANNER_END;
}

bool scanner_take(struct scanner *scanner, int wanted)
{
    bool is_there = scanner_peek(scanner) == wanted;
    scanner->next += is_there;
    return is_there;
}

static const unsigned char *past_space(const unsigned char *at)
{
    while (is_space(*at))
        at++;
    return at;
}

/* As in `, "name":`. */
static bool another_member_follows(const unsigned char *at)
{
    at = past_space(at);
    if (*at != ',' || *(at = past_space(at + 1)) != '"' || !isalpha(at[1]))
        return false;
    at += 1 + strcspn((const char *)at + 1, "\"\\\n");
    return *at == '"' && *past_space(at + 1) == ':';
}

enum place {
    AS_KEY,
    AS_MEMBER,
    ANYWHERE
};

/* Whether the text after a quote is what follows a string there. */
static bool ends_string(const unsigned char *at, enum place place)
{
    at = past_space(at);
    if (*at == '\0' || place == AS_KEY)
        return true;
    if (*at == '}' || (*at == ']' && place == ANYWHERE))
        return strchr(",}]", *past_space(at + 1));
    if (place == AS_MEMBER)
        return *at == ',' && strchr("\"", *past_space(at + 1));
    return *at == ',' || *at == ':';
}

static inline void keep(char *text, size_t size, size_t *length, const unsigned char *bytes,
                        size_t count)
{
    if (*length + 1 < size) {
        size_t kept = count < size - 1 - *length ? count : size - 1 - *length;
        memcpy(text + *length, bytes, kept);
        text[*length + kept] = '\0';
    }
    *length += count;
}

/* Only quotes and slashes are unescaped, so that a Windows path stays as it was. */
static bool take_string(struct scanner *scanner, char *text, size_t size, enum place place)
{
    scanner->next++;
    for (size_t length = 0; fill(scanner);) {
        if (length > SCANNER_MAX_VALUE)
            return refuse(scanner, REFUSAL_TOO_LONG);
        unsigned char *at = scanner->next;
        size_t plain = strcspn((const char *)at, "\"\\");
        if (plain == 0 && *at == '"' && ends_string(at + 1, place)) {
            scanner->next++;
            return true;
        }
        scanner->saw_bare_quote |= *at == '"';
        bool is_escape = *at == '\\' && (at[1] == '\\' || at[1] == '/' ||
                                         (at[1] == '"' && !another_member_follows(at + 2)));
        keep(text, size, &length, at + is_escape, plain ? plain : 1);
        scanner->next += plain ? plain : 1 + (size_t)is_escape;
    }
    return false;
}

static bool take_word(struct scanner *scanner, char *text, size_t size)
{
    size_t length = 0;
    for (; fill(scanner) && !is_space(*scanner->next) && !strchr(",}]", *scanner->next);
         scanner->next++) {
        if (length > SCANNER_MAX_VALUE)
            return refuse(scanner, REFUSAL_TOO_LONG);
        keep(text, size, &length, scanner->next, 1);
    }
    return length > 0 && scanner->next < scanner->end;
}

static bool skip_nested(struct scanner *scanner)
{
    int depth = 0;
    do {
        int byte = scanner_peek(scanner);
        if (byte == SCANNER_END || (byte == '"' && !take_string(scanner, NULL, 0, ANYWHERE)))
            return false;
        scanner->next += byte != '"';
        depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
        if (depth > SCANNER_MAX_DEPTH)
            return refuse(scanner, REFUSAL_TOO_DEEP);
    } while (depth > 0);
    return true;
}

static bool take_value(struct scanner *scanner, char *text, size_t size, enum place place)
{
    if (size > 0)
        *text = '\0';
    int byte = scanner_peek(scanner);
    return byte == '"'                  ? take_string(scanner, text, size, place)
           : byte == '{' || byte == '[' ? skip_nested(scanner)
                                        : take_word(scanner, text, size);
}

bool scanner_value(struct scanner *scanner, char *text, size_t size)
{
    return take_value(scanner, text, size, AS_MEMBER);
}

bool scanner_element(struct scanner *scanner, char *text, size_t size)
{
    return take_value(scanner, text, size, ANYWHERE);
}

bool scanner_take_first_key(struct scanner *scanner, const char *name)
{
    if (scanner_peek(scanner) != '{')
        return false;
    const char *key = (const char *)past_space(scanner->next + 1);
    return *key == '"' && strncmp(key + 1, name, strlen(name)) == 0 &&
           key[1 + strlen(name)] == '"' && scanner_take(scanner, '{') &&
           scanner_key(scanner, (char[1]){0}, 1);
}

bool scanner_key(struct scanner *scanner, char *text, size_t size)
{
    *text = '\0';
    return scanner_peek(scanner) == '"' && take_string(scanner, text, size, AS_KEY) &&
           scanner_take(scanner, ':');
}

bool scanner_find_next_object(struct scanner *scanner)
{
    while (fill(scanner)) {
        if (*scanner->next++ == '}' && scanner_take(scanner, ',') && scanner_peek(scanner) == '{')
            return true;
    }
    return false;
}
