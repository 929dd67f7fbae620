/* The manual page, made from the tables that --help shows too. */
#pragma once

#include "cli/options.h"

void manual_print(const struct command *const commands[], size_t count);
