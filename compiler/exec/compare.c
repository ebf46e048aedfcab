/* Differences between results. */
#include "exec/compare.h"

#include "ir/elements.h"

/* One output's expected and actual values, over all runs. */
struct pair {
    const struct bm_type *type;
    const char *expected, *got;
};

static double largest_magnitude(const struct pair *p, int64_t from, int64_t to)
{
    double largest = 0;
    for (int64_t i = from; i < to; i++) {
        double value = fabs(bm_load_real(p->expected, p->type->dtype, i));
        if (isfinite(value))
            largest = MAX(largest, value);
    }
    return largest;
}

static double distance(const struct pair *p, int64_t i)
{
    double a = bm_load_real(p->expected, p->type->dtype, i);
    double b = bm_load_real(p->got, p->type->dtype, i);
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static bool same_bits(const struct pair *p, int run)
{
    size_t bytes = bm_type_bytes(p->type);
    return memcmp(p->expected + (size_t)run * bytes, p->got + (size_t)run * bytes, bytes) == 0;
}

static bool within_tolerance(const struct pair *p, int run)
{
    if (!bm_dtype_is_float(p->type->dtype))
        return same_bits(p, run);
    int64_t count = bm_type_count(p->type);
    double slack = 1e-4 * largest_magnitude(p, run * count, (run + 1) * count);
    for (int64_t i = run * count; i < (run + 1) * count; i++) {
        double apart = distance(p, i);
        if (isinf(apart) ||
            apart > slack + 1e-3 * fabs(bm_load_real(p->expected, p->type->dtype, i)))
            return false;
    }
    return true;
}

static void count_classes(const struct pair *p, int runs, struct bm_difference *d)
{
    int64_t width = p->type->rank > 1 ? bm_type_span(p->type, 1, p->type->rank) : 0;
    for (int64_t row = 0; width > 1 && row < runs * p->type->dim[0]; row++, d->rows++)
        d->same_class += bm_largest_at(p->expected, p->type->dtype, row * width, width) ==
                         bm_largest_at(p->got, p->type->dtype, row * width, width);
}

static void measure(const struct pair *p, int runs, struct bm_difference *d)
{
    int64_t count = runs * bm_type_count(p->type);
    double unit = largest_magnitude(p, 0, count);
    double squares = 0;
    double signal = 0;
    for (int64_t i = 0; i < count; i++) {
        double share = distance(p, i) / (unit > 0 ? unit : 1);
        d->largest = MAX(d->largest, share);
        squares += share * share;
        double value = bm_load_real(p->expected, p->type->dtype, i);
        signal += unit > 0 && isfinite(value) ? value / unit * (value / unit) : 0;
    }
    d->relative_rms = MAX(d->relative_rms, signal > 0 ? sqrt(squares / signal) : 0);
    d->rms = MAX(d->rms, sqrt(squares / (double)MAX(count, 1)));
}

struct bm_difference bm_compare(const struct bm_graph *g, const struct bm_runs *expected,
                                const struct bm_runs *got)
{
    struct bm_difference d = {0};
    g_autofree struct pair *pairs = g_new(struct pair, (size_t)g->n_outputs + 1);
    for (int i = 0; i < g->n_outputs; i++) {
        pairs[i] = (struct pair){&g->outputs[i].node->type, expected->outputs[i], got->outputs[i]};
        measure(&pairs[i], expected->count, &d);
        if (i == 0)
            count_classes(&pairs[i], expected->count, &d);
    }
    for (int run = 0; run < expected->count; run++) {
        bool equal = true;
        bool near = true;
        for (int i = 0; i < g->n_outputs; i++) {
            equal &= same_bits(&pairs[i], run);
            near &= within_tolerance(&pairs[i], run);
        }
        d.unequal_runs += !equal;
        d.distant_runs += !near;
    }
    return d;
}
