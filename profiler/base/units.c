#include "base/units.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct unit {
    const char *name;
    double next; /* how many make the next unit */
};

static struct quantity scaled(double value, const struct unit *units, size_t count)
{
    size_t unit = 0;
    for (; unit + 1 < count && value >= units[unit].next - 0.5; unit++)
        value /= units[unit].next;
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0 && value < 99.95, value,
             units[unit].name);
    return result;
}

struct quantity units_time(int64_t nanoseconds)
{
    static const struct unit units[] = {{"ns", 1000}, {"us", 1000}, {"ms", 1000},
                                        {"s", 60},    {"min", 60},  {"h", 0}};
    if (nanoseconds == 0)
        return (struct quantity){"0 s"};
    return scaled((double)nanoseconds, units, COUNT(units));
}

struct quantity units_bytes(int64_t bytes)
{
    static const struct unit units[] = {{"B", 1000},  {"kB", 1000}, {"MB", 1000},
                                        {"GB", 1000}, {"TB", 1000}, {"PB", 0}};
    return scaled((double)bytes, units, COUNT(units));
}

struct quantity units_count(int64_t count)
{
    char digits[24];
    size_t length = (size_t)snprintf(digits, sizeof digits, "%" PRId64, count);
    struct quantity result = {""};
    char *out = result.text;
    for (size_t index = 0; index < length; index++) {
        if (index > 0 && (length - index) % 3 == 0)
            *out++ = ',';
        *out++ = digits[index];
    }
    return result;
}

struct quantity units_figure(double figure)
{
    if (figure >= 100 && figure < 1e15)
        return units_count((int64_t)(figure + 0.5));
    struct quantity result;
    snprintf(result.text, sizeof result.text, "%#.3g", figure);
    return result;
}

double percent_of(int64_t part, int64_t whole)
{
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}
