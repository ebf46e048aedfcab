/* The page's headline figures, its bars of cost, and its confusion matrix. */
#include "base/text.h"
#include "driver/report/page.h"

/* Of a row, in percent; the rest is for the figure that follows a bar. */
static const double LONGEST_BAR = 82;

static void draw_headline(GString *out, const char *title, const char *figure, const char *remark)
{
    bm_markup(out, "<div><h3>%s</h3><b>%s</b><small>%s</small></div>\n", title, figure, remark);
}

static void draw_scores(struct bm_ctx *ctx, GString *out, const json_t *report)
{
    const char *after = bm_field_text(ctx, report, "rewrite.after", 2);
    const char *samples = bm_field_text(ctx, report, "rewrite.samples", 0);
    if (*after)
        draw_headline(out,
                      bm_format(ctx, "%s after the rewrite",
                                bm_field_text(ctx, report, "rewrite.measure", 0)),
                      bm_format(ctx, "%s%%", after),
                      bm_format(ctx, "%s%% before, on %s samples",
                                bm_field_text(ctx, report, "rewrite.before", 2), samples));
    const json_t *score = bm_field(report, "score");
    const char *measure = bm_field_text(ctx, score, "measure", 0);
    bool is_percent = strcmp(measure, "accuracy") == 0;
    const char *value = bm_field_text(ctx, score, "value", is_percent ? 2 : 6);
    const char *count = bm_field_text(ctx, score, "samples", 0);
    if (*value && (strcmp(value, after) != 0 || strcmp(count, samples) != 0))
        draw_headline(out, measure, bm_format(ctx, "%s%s", value, is_percent ? "%" : ""),
                      bm_format(ctx, "on %s samples", count));
}

static void draw_count(struct bm_ctx *ctx, GString *out, const json_t *total, const char *key)
{
    const char *before = bm_field_text(ctx, bm_field(total, "before"), key, 0);
    if (bm_field(total, key))
        draw_headline(out, key, bm_field_text(ctx, total, key, 0),
                      *before ? bm_format(ctx, "%s before", before) : "");
}

void bm_draw_headlines(struct bm_ctx *ctx, GString *out, const json_t *report)
{
    const json_t *total = bm_field(report, "total");
    draw_scores(ctx, out, report);
    draw_count(ctx, out, total, "multiplies");
    draw_count(ctx, out, total, "weights");
    if (!bm_field(total, "cycles")) {
        draw_headline(out, "bytes of constants, as C",
                      bm_field_text(ctx, report, "constant_bytes", 0),
                      bm_format(ctx, "and %s of workspace",
                                bm_field_text(ctx, report, "workspace_bytes", 0)));
        return;
    }
    draw_headline(out, "cycles a sample", bm_field_text(ctx, total, "cycles", 0),
                  bm_format(ctx, "latency %s", bm_field_text(ctx, total, "latency", 0)));
    if (bm_field(report, "fabric"))
        draw_headline(out, "MLUT tiles", bm_field_text(ctx, report, "fabric.tiles", 0),
                      bm_format(ctx, "%s by %s", bm_field_text(ctx, report, "fabric.width", 0),
                                bm_field_text(ctx, report, "fabric.height", 0)));
    else if (bm_field(report, "synthesis"))
        draw_headline(out, "LUTs", bm_field_text(ctx, total, "synthesis.luts", 0),
                      bm_field_text(ctx, report, "synthesis.command", 0));
    else if (bm_field(total, "estimate"))
        draw_headline(out, "LUTs", bm_field_text(ctx, total, "estimate.luts", 0),
                      "estimated, for iCE40");
}

static const struct kind {
    const char *name, *key, *other_key;
} kinds[] = {
    {"multiplies", "multiplies", ""},
    {"additions", "additions", ""},
    {"maxima", "maxima", ""},
    {"look-ups", "branches", "logarithms"},
};

static int64_t count_of(const json_t *row, const struct kind *kind)
{
    return bm_field_count(row, kind->key) + bm_field_count(row, kind->other_key);
}

static int64_t operations_of(const json_t *row)
{
    int64_t sum = 0;
    for (size_t k = 0; k < G_N_ELEMENTS(kinds); k++)
        sum += count_of(row, &kinds[k]);
    return sum;
}

/* `when` is "before", "after" or "". */
static void draw_bar(struct bm_ctx *ctx, GString *out, const json_t *row, const char *when,
                     int64_t most)
{
    bm_markup(out, "<div class=\"bar %s\">", when);
    for (const struct kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        int64_t count = count_of(row, kind);
        if (count)
            bm_markup(out, "<i class=\"%s\" style=\"width:%.2f%%\" title=\"%s %s\"></i>",
                      kind->name, LONGEST_BAR * (double)count / (double)most,
                      bm_thousands(ctx, count), kind->name);
    }
    bm_markup(out, "<small>%s %s</small></div>", bm_thousands(ctx, operations_of(row)), when);
}

static void draw_layer(struct bm_ctx *ctx, GString *out, const json_t *row, int64_t most)
{
    const char *name = bm_field_text(ctx, row, "name", 0);
    const char *form = bm_field_text(ctx, row, "arithmetic", 0);
    const json_t *before = bm_field(row, "before");
    bool has_changed = before && count_of(before, kinds) != count_of(row, kinds);
    bm_markup(out, "<tr><td title=\"%s\">%s</td><td class=\"chip %s\">%s</td><td>", name,
              bm_short_name(ctx, name), bm_form_class(form), form);
    if (has_changed)
        draw_bar(ctx, out, before, "before", most);
    draw_bar(ctx, out, row, has_changed ? "after" : "", most);
    g_string_append(out, "</td></tr>\n");
}

void bm_draw_costs(struct bm_ctx *ctx, GString *out, const json_t *report)
{
    const json_t *layers = bm_field(report, "layers");
    int64_t most = 0;
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *row = json_array_get(layers, i);
        most = MAX(most, operations_of(row));
        most = MAX(most, operations_of(bm_field(row, "before")));
    }
    if (!most)
        return;
    g_string_append(out,
                    "<section class=\"costs\"><h2>Operations by layer</h2><p class=\"legend\">");
    for (const struct kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
        if (count_of(bm_field(report, "total"), kind) ||
            count_of(bm_field(report, "total.before"), kind))
            bm_markup(out, "<span><i class=\"%s\"></i>%s</span>", kind->name, kind->name);
    g_string_append(out, "</p><table>\n");
    for (size_t i = 0; i < json_array_size(layers); i++)
        draw_layer(ctx, out, json_array_get(layers, i), most);
    g_string_append(out, "</table></section>\n");
}

/* Mistakes are few beside right answers, so their shade goes by the root of their share. */
static void draw_class(GString *out, const json_t *row, size_t class)
{
    double samples = 0;
    for (size_t k = 0; k < json_array_size(row); k++)
        samples += json_number_value(json_array_get(row, k));
    if (samples == 0)
        return;
    bm_markup(out, "<tr><th>%u</th>", (unsigned)class);
    for (size_t k = 0; k < json_array_size(row); k++) {
        double count = json_number_value(json_array_get(row, k)), share = count / samples;
        if (count > 0)
            bm_markup(out, "<td class=\"%s\" style=\"--share:%.0f%%\">%.0f</td>",
                      k == class ? "right" : "wrong", 100 * (k == class ? share : sqrt(share)),
                      count);
        else
            g_string_append(out, "<td></td>");
    }
    bm_markup(out, "<td>%.1f%%</td></tr>\n",
              100 * json_number_value(json_array_get(row, class)) / samples);
}

void bm_draw_confusion(struct bm_ctx *ctx, GString *out, const json_t *report)
{
    const json_t *matrix = bm_field(report, "score.confusion");
    if (!matrix)
        return;
    g_string_append(out, "<section class=\"confusion\"><h2>Confusion matrix</h2>"
                         "<div class=\"wide\"><table class=\"matrix\">\n<tr><th></th>");
    for (size_t k = 0; k < json_array_size(matrix); k++)
        bm_markup(out, "<th>%u</th>", (unsigned)k);
    g_string_append(out, "<th></th></tr>\n");
    for (size_t c = 0; c < json_array_size(matrix); c++)
        draw_class(out, json_array_get(matrix, c), c);
    bm_markup(out,
              "</table></div><p class=\"note\">A row for each true class, and a column for each "
              "answer; %s samples.</p></section>\n",
              bm_field_text(ctx, report, "score.samples", 0));
}
