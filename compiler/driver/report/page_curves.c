/* Training curves as SVG. Runs stand end to end along one axis of epochs. They come from a model's
 * metadata, so a point that makes no sense is passed over. */
#include <math.h>

#include "driver/report/page.h"

enum { WIDTH = 380, HEIGHT = 150, LEFT = 40, RIGHT = 10, TOP = 16, BOTTOM = 30 }; /* in pixels */
enum { MOST_TICKS = 5, CHARACTER = 6 };
static const double LARGEST = 1e12; /* of a value or its reciprocal, and of a run's epochs */

struct plot {
    const json_t *runs;
    const char *key; /* of the series in a run */
    bool is_log;
    double epochs, low, high; /* the last two are logarithms, if it is */
};

static double epochs_of(const json_t *run)
{
    return CLAMP(json_number_value(bm_field(run, "epochs")), 0, LARGEST);
}

/* `along` is the share of its run. False if it cannot be drawn. */
static bool read_point(const struct plot *p, const json_t *run, size_t i, double *along,
                       double *value)
{
    const json_t *point = json_array_get(bm_field(run, p->key), i);
    double raw = json_number_value(json_array_get(point, 1));
    *along =
        json_number_value(json_array_get(point, 0)) / (double)MAX(bm_field_count(run, "steps"), 1);
    *value = p->is_log ? log10(MAX(raw, 1 / LARGEST)) : raw;
    return *along > 0 && *along <= 1 && fabs(raw) < LARGEST && epochs_of(run) > 1 / LARGEST;
}

/* False if there is nothing to draw. */
static bool find_ranges(struct plot *p)
{
    p->low = INFINITY;
    p->high = -INFINITY;
    double start = 0, along, value;
    for (size_t r = 0; r < json_array_size(p->runs); r++) {
        const json_t *run = json_array_get(p->runs, r);
        start += epochs_of(run);
        for (size_t i = 0; i < json_array_size(bm_field(run, p->key)); i++) {
            if (!read_point(p, run, i, &along, &value))
                continue;
            p->low = MIN(p->low, value);
            p->high = MAX(p->high, value);
            p->epochs = start;
        }
    }
    if (p->low > p->high)
        return false;
    double margin = MAX(p->high - p->low, fabs(p->high) / 100 + 1 / LARGEST) / 12;
    p->low -= margin;
    p->high += margin;
    return true;
}

static double x_of(const struct plot *p, double epoch)
{
    return LEFT + (WIDTH - LEFT - RIGHT) * epoch / p->epochs;
}

static double y_of(const struct plot *p, double value)
{
    return TOP + (HEIGHT - TOP - BOTTOM) * (p->high - value) / (p->high - p->low);
}

/* The least of 1, 2 and 5 times a power of ten that is at least `value`. */
static double round_up(double value)
{
    double power = pow(10, floor(log10(value))), digit = value / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static void draw_level(GString *out, const struct plot *p, double value)
{
    double y = y_of(p, p->is_log ? log10(value) : value);
    bm_markup(out,
              "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>"
              "<text class=\"faint\" x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%.4g</text>\n",
              LEFT, WIDTH - RIGHT, y, y, LEFT - 5, y + 4, value);
}

static void draw_levels(GString *out, const struct plot *p)
{
    double low = p->is_log ? pow(10, p->low) : p->low;
    double high = p->is_log ? pow(10, p->high) : p->high;
    bool has_decades = p->is_log && high > 8 * low;
    double step = round_up((high - low) / MOST_TICKS);
    double level = has_decades ? round_up(low) : ceil(low / step) * step;
    for (int i = 0; i <= MOST_TICKS && level <= high; i++) {
        draw_level(out, p, level);
        level =
            has_decades ? round_up(level * pow(high / low, 1.0 / (MOST_TICKS + 1))) : level + step;
    }
}

static void draw_epochs(GString *out, const struct plot *p)
{
    double step = round_up(p->epochs / (2 * MOST_TICKS));
    g_string_append(out, "<g text-anchor=\"middle\">");
    for (int i = 0; i * step <= p->epochs; i++)
        bm_markup(out, "<text class=\"faint\" x=\"%.1f\" y=\"%d\">%g</text>", x_of(p, i * step),
                  HEIGHT - BOTTOM + 14, i * step);
    bm_markup(out, "<text class=\"faint\" x=\"%.1f\" y=\"%d\">epochs</text></g>\n",
              x_of(p, p->epochs / 2), HEIGHT - 3);
}

static void draw_run(struct bm_ctx *ctx, GString *out, const struct plot *p, const json_t *run,
                     double start)
{
    const char *task = bm_field_text(ctx, run, "task", 0);
    double left = x_of(p, start), along, value;
    if (start > 0)
        bm_markup(out, "<line class=\"border\" x1=\"%.1f\" x2=\"%.1f\" y1=\"0\" y2=\"%d\"/>", left,
                  left, HEIGHT - BOTTOM);
    if (x_of(p, start + epochs_of(run)) - left > (double)(CHARACTER * strlen(task)))
        bm_markup(out, "<text class=\"faint\" x=\"%.1f\" y=\"10\">%s</text>", left + 4, task);
    bm_markup(out, "<path class=\"%s\" d=\"", strcmp(task, "training") == 0 ? "layer" : "bm");
    bool has_begun = false;
    for (size_t i = 0; i < json_array_size(bm_field(run, p->key)); i++) {
        if (!read_point(p, run, i, &along, &value))
            continue;
        /* The empty stroke makes a dot of a single point. */
        bm_markup(out, has_begun ? "L%.1f %.1f" : "M%.1f %.1fh0",
                  x_of(p, start + along * epochs_of(run)), y_of(p, value));
        has_begun = true;
    }
    bm_markup(out, "\"><title>%s</title></path>\n", task);
}

static void draw_plot(struct bm_ctx *ctx, GString *out, struct plot p, const char *title)
{
    if (!find_ranges(&p))
        return;
    bm_markup(out, "<h2>%s</h2><svg class=\"plot\" viewBox=\"0 0 %d %d\" role=\"img\">\n", title,
              WIDTH, HEIGHT);
    draw_levels(out, &p);
    draw_epochs(out, &p);
    double start = 0;
    for (size_t r = 0; r < json_array_size(p.runs) && start < p.epochs; r++) {
        draw_run(ctx, out, &p, json_array_get(p.runs, r), start);
        start += epochs_of(json_array_get(p.runs, r));
    }
    g_string_append(out, "</svg>\n");
}

void bm_draw_curves(struct bm_ctx *ctx, GString *out, const json_t *report)
{
    const json_t *runs = bm_field(report, "curves");
    const char *measure = "";
    for (size_t r = 0; r < json_array_size(runs) && !*measure; r++)
        measure = bm_field_text(ctx, json_array_get(runs, r), "measure", 0);
    GString *plots = bm_string(ctx);
    draw_plot(ctx, plots, (struct plot){runs, "loss", .is_log = true}, "Loss");
    draw_plot(ctx, plots, (struct plot){runs, "validation", .is_log = false},
              bm_format(ctx, "Validation %s", measure));
    if (plots->len)
        g_string_append_printf(out, "<section>%s</section>\n", plots->str);
}
