/* The report on a terminal. */
#include <stdio.h>

#include "base/text.h"
#include "driver/report/fields.h"
#include "driver/report/tables.h"

enum { GAP = 2, WIDEST_COLUMN = 60 }; /* a longer name moves only its own row */

static int *column_widths(struct bm_ctx *ctx, const struct bm_table *table)
{
    int *widths = BM_NEW(ctx, int, table->columns->len);
    for (guint c = 0; c < table->columns->len; c++) {
        size_t width = strlen(((const struct bm_column *)table->columns->pdata[c])->heading);
        for (guint i = 0; i < table->rows->len; i++)
            width = MAX(width, strlen(bm_comment_text(ctx, ((char **)table->rows->pdata[i])[c])));
        widths[c] = (int)MIN(width, WIDEST_COLUMN);
    }
    return widths;
}

/* Each stands in a rule that spans its columns. */
static void print_groups(const struct bm_table *table, const int *widths)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint c = 0; c < table->columns->len;) {
        const char *group = ((const struct bm_column *)table->columns->pdata[c])->group;
        size_t start = line->len, end = start - GAP;
        for (guint span = bm_group_span(table, c); span > 0; span--)
            end += (size_t)widths[c++] + GAP;
        if (group)
            g_string_append_printf(line, "%s ", group);
        while (line->len < end + GAP)
            g_string_append_c(line, group && line->len < end ? '-' : ' ');
    }
    if (*g_strchomp(line->str))
        puts(line->str);
}

/* NULL cells stand for the headings. */
static void print_row(struct bm_ctx *ctx, const struct bm_table *table, const char *const *cells,
                      const int *widths)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint c = 0; c < table->columns->len; c++) {
        const struct bm_column *column = table->columns->pdata[c];
        g_string_append_printf(line, "%*s%*s", column->is_text ? -widths[c] : widths[c],
                               cells ? bm_comment_text(ctx, cells[c]) : column->heading, GAP, "");
    }
    puts(g_strchomp(line->str));
}

static void print_table(struct bm_ctx *ctx, const struct bm_table *table)
{
    const int *widths = column_widths(ctx, table);
    puts(table->title);
    print_groups(table, widths);
    print_row(ctx, table, NULL, widths);
    for (guint i = 0; i < table->rows->len; i++)
        print_row(ctx, table, table->rows->pdata[i], widths);
    for (guint i = 0; i < table->notes->len; i++)
        printf("%s%s\n", i ? "" : "\n", (const char *)table->notes->pdata[i]);
}

void bm_print_report(const struct bm_report *r)
{
    struct bm_ctx *ctx = r->options->ctx;
    const GPtrArray *tables = bm_report_tables(r);
    for (guint i = 0; i < tables->len; i++) {
        if (i > 0)
            putchar('\n');
        print_table(ctx, tables->pdata[i]);
    }
    if (r->options->has_fabric)
        printf("\n%s", bm_mlut_costs_text(ctx, bm_field(r->json, "fabric")));
}
