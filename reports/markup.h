/* What the pages share. */
#pragma once

#include "analyze/summary.h"
#include "base/units.h"

#include <stdio.h>

/* Writes markup in which each $ takes a string, and escapes it. Nothing else puts text on a page.
 */
void put(FILE *out, const char *markup, ...);

struct quantity percent_text(int64_t part, int64_t whole, int decimals);

/* Up to the opening of the body. */
void put_page_start(FILE *out, const char *title);

/* `length` is a share of the page's width. */
void put_bar(FILE *out, const struct device_time *time, double length);
