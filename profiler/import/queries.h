/* For formats whose records lie in tables: takes a query, and adds its rows to the trace. */
#pragma once

#include "import/trace.h"

typedef void item_handler(struct trace *trace, struct item item, const char *name);

/* The query selects a name, and then an item's fields in order. `done` is the progress so far. */
bool queries_add_items(struct trace *trace, sqlite3 *database, const char *query, item_handler *add,
                       double done);

/* The query selects a pid, an ordinal, an identity and a name. */
void queries_add_devices(struct trace *trace, sqlite3 *database, const char *query);
