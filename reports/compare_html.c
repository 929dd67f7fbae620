#include "report.h"

#include "compare_rows.h"
#include "markup.h"

#include <math.h>

/* On one scale, so that a cause that cost the same time is as long in each. */
static void put_bars(FILE *out, const struct comparison *comparison)
{
    double slowest = INFINITY;
    ARRAY_FOR_EACH (group, comparison->groups)
        slowest = fmin(slowest, group->speedup);
    put(out, "<section>\n<h2>$</h2>\n",
        slowest > 0 ? "Time for the same work" : "Where the time went");
    ARRAY_FOR_EACH (group, comparison->groups) {
        put(out, "<h3>$</h3>\n", group->title);
        put_bar(out, &group->time, slowest > 0 ? slowest / group->speedup : 1);
        if (comparison->groups.count > 2 && group->difference)
            put(out, "<p class=\"aside\">$</p>\n", group->difference);
    }
    put(out, "</section>\n");
}

static void put_table(FILE *out, const struct comparison *comparison)
{
    put(out, "<section>\n<h2>Side by side</h2>\n<div class=\"wide\"><table "
             "class=\"sides\">\n<thead><tr><th></th>");
    ARRAY_FOR_EACH (group, comparison->groups)
        put(out, "<td>$</td>", group->title);
    put(out, "</tr></thead>\n");
    compare_rows rows = compare_rows_make(comparison);
    ARRAY_FOR_EACH (row, rows) {
        put(out, row->starts_section ? "<tr class=\"first\"><th>" : "<tr><th>");
        if (row->colour)
            put(out, "<span class=\"key $\"></span>", row->colour);
        put(out, "$</th>", row->label);
        for (size_t column = 0; column < comparison->groups.count; column++)
            put(out, "<td>$</td>", row->cells[column]);
        put(out, "</tr>\n");
    }
    compare_rows_free(&rows, comparison->groups.count);
    put(out, "</table></div>\n<p class=\"aside\">$</p>\n</section>\n", comparison->method);
}

void comparison_html(FILE *out, const struct comparison *comparison,
                     const struct report_options *options)
{
    put_page_start(out, "comparison");
    put(out, "<header>\n<h1>$</h1>\n", comparison->headline);
    ARRAY_FOR_EACH (warning, comparison->warnings)
        put(out, "<p class=\"note\">$</p>\n", *warning);
    put(out, "</header>\n");
    put_bars(out, comparison);
    put_table(out, comparison);
    put(out, "<section>\n<h2>The runs</h2>\n<dl>\n");
    ARRAY_FOR_EACH (group, comparison->groups)
        ARRAY_FOR_EACH (run, group->runs)
            put(out, "<dt>$</dt><dd><code>$</code><small class=\"line\">$, on $</small></dd>\n",
                group->title, (*run)->summary.run.command, (*run)->path, (*run)->summary.run.host);
    put(out, "</dl>\n</section>\n</body>\n</html>\n");
}
