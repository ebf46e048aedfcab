/* The report as one HTML file. It has no script and loads nothing, and its policy forbids both. */
#include "driver/report/page.h"

#include "base/text.h"
#include "driver/report/tables.h"

enum { LONGEST_NAME = 24 };

void bm_markup(GString *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, args);
    va_end(args);
    g_string_append(out, text);
}

const char *bm_short_name(struct bm_ctx *ctx, const char *name)
{
    glong excess = g_utf8_strlen(name, -1) - LONGEST_NAME;
    return excess > 0 ? bm_format(ctx, "…%s", g_utf8_offset_to_pointer(name, excess + 1)) : name;
}

const char *bm_form_class(const char *arithmetic)
{
    return strcmp(arithmetic, "BM") == 0     ? "bm"
           : strcmp(arithmetic, "XNOR") == 0 ? "xnor"
                                             : "layer";
}

/* NULL cells stand for the headings. */
static void draw_row(GString *out, const struct bm_table *table, const char *const *cells)
{
    const char *tag = cells ? "td" : "th";
    g_string_append(out, "<tr>");
    for (guint c = 0; c < table->columns->len; c++) {
        const struct bm_column *column = table->columns->pdata[c];
        bm_markup(out, column->is_text ? "<%s class=\"text\">%s</%s>" : "<%s>%s</%s>", tag,
                  cells ? cells[c] : column->heading, tag);
    }
    g_string_append(out, "</tr>\n");
}

static void draw_table(GString *out, const struct bm_table *table)
{
    bm_markup(out, "<section><h2>%s</h2><div class=\"wide\"><table class=\"figures\">\n<thead><tr>",
              table->title);
    for (guint c = 0; c < table->columns->len; c += bm_group_span(table, c)) {
        const char *group = ((const struct bm_column *)table->columns->pdata[c])->group;
        bm_markup(out, "<th class=\"%s\" colspan=\"%u\">%s</th>", group ? "group" : "gap",
                  bm_group_span(table, c), group ? group : "");
    }
    g_string_append(out, "</tr>\n");
    draw_row(out, table, NULL);
    g_string_append(out, "</thead><tbody>\n");
    for (guint i = 0; i < table->rows->len; i++)
        draw_row(out, table, table->rows->pdata[i]);
    g_string_append(out, "</tbody></table></div>\n");
    for (guint i = 0; i < table->notes->len; i++)
        bm_markup(out, "<p class=\"note\">%s</p>\n", (const char *)table->notes->pdata[i]);
    g_string_append(out, "</section>\n");
}

static void draw_floorplan(GString *out, const struct bm_report *r)
{
    if (!r->floorplan)
        return;
    g_string_append_printf(out, "<section><h2>Floorplan</h2><div class=\"floorplan\">%s</div>\n",
                           r->floorplan->str);
    bm_markup(out, "<pre>%s</pre></section>\n",
              bm_mlut_costs_text(r->options->ctx, bm_field(r->json, "fabric")));
}

bool bm_write_page(const struct bm_report *r)
{
    struct bm_ctx *ctx = r->options->ctx;
    GString *file = bm_string(ctx), *headlines = bm_string(ctx), *graph = bm_string(ctx);
    GString *figures = bm_string(ctx), *tables = bm_string(ctx), *page = bm_string(ctx);
    g_autofree char *name = g_filename_display_basename(r->options->model);
    bm_markup(file, "%s", name);
    bm_draw_headlines(ctx, headlines, r->json);
    bm_draw_graph(graph, r->model->graph);
    bm_draw_costs(ctx, figures, r->json);
    bm_draw_confusion(ctx, figures, r->json);
    bm_draw_curves(ctx, figures, r->json);
    draw_floorplan(tables, r);
    const GPtrArray *list = bm_report_tables(r);
    for (guint i = 0; i < list->len; i++)
        draw_table(tables, list->pdata[i]);
    bm_append_template(page, "compiler/driver/report/page.html.in", "FILE", file->str, "STYLE",
                       bm_embedded("compiler/driver/report/page.css"), "VERSION", PACKAGE_VERSION,
                       "HEADLINES", headlines->str, "GRAPH", graph->str, "FIGURES", figures->str,
                       "TABLES", tables->str, NULL);
    return bm_write_file(ctx, r->options->html, page->str, page->len);
}
