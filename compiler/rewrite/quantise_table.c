/* A curve is sampled at words that are dense near 0 and even far from it, and then between any two
 * that a straight line does not join. Each piece starts on a sample, and runs on for as long as
 * some whole slope keeps every sample within its tolerance. */
#include "rewrite/quantise_table.h"

#include "ops/integer/elementwise.h"

enum {
    MAX_EXACT_BITS = 10, /* of an input whose every word is sampled and met */
    EVEN_SAMPLES = 512,
    SAMPLES_AN_OCTAVE = 16,
    MAX_SAMPLES = 1 << 16,
    MAX_BITS = 17, /* float activations are little better */
    SLOPE_BITS = 30,
    MAX_SHIFT = 28,
};

struct point {
    int64_t x;
    float y;
    bool is_joined; /* to the next, by a line */
};

struct bm_curve {
    struct bm_ctx *ctx;
    const struct bm_survey *survey;
    const struct bm_node *n;
    struct bm_node *x;
    struct point *points; /* rising in x */
    int count;

    /* Once there is a result: */
    double scale;
    struct bm_real_range limits;          /* in steps from its zero point */
    double least_error, share, magnitude; /* the tolerance's terms; the last is in steps */
};

struct bm_real_range bm_table_domain(const struct bm_survey *survey, const struct bm_node *n,
                                     int bits)
{
    enum { STEPS = 8, OCTAVES_BELOW = 6, SIDE = 40 * STEPS, COUNT = 2 * SIDE + 1 };
    float x[COUNT] = {0};
    float y[COUNT];
    double least = bm_least_magnitude(survey, survey->links[n->id].root);
    for (int i = 1; i <= SIDE; i++) {
        x[SIDE + i] = (float)(least * exp2((double)i / STEPS - OCTAVES_BELOW));
        x[SIDE - i] = -x[SIDE + i];
    }
    struct bm_ctx *scratch = bm_ctx_new();
    bool is_known = bm_evaluate_chain(scratch, survey->links, n, COUNT, x, y);
    bm_ctx_free(scratch);
    if (!is_known)
        return BM_NO_CLIP;
    double tolerance = ldexp(bm_least_magnitude(survey, n), -bits - 2);
    int low = 0;
    int high = COUNT - 1;
    while (low < SIDE && fabsf(y[low + 1] - y[0]) <= tolerance)
        low++;
    while (high > SIDE && fabsf(y[high - 1] - y[COUNT - 1]) <= tolerance)
        high--;
    if (low == high)
        return BM_NO_CLIP;
    return (struct bm_real_range){low > STEPS ? x[low] : -INFINITY,
                                  high < COUNT - STEPS ? x[high] : INFINITY};
}

static bool evaluate(const struct bm_curve *curve, struct point *points, int count)
{
    const struct bm_word *word = &curve->x->type.word;
    g_autofree float *x = g_new0(float, 2 * (size_t)count);
    float *y = x + count;
    for (int i = 0; i < count; i++)
        x[i] = (float)(points[i].x - word->zero) * word->scale;
    if (!bm_evaluate_chain(curve->ctx, curve->survey->links, curve->n, count, x, y))
        return false;
    for (int i = 0; i < count; i++)
        points[i].y = y[i];
    return true;
}

static bool is_exact(const struct bm_curve *curve)
{
    return curve->x->type.word.bits <= MAX_EXACT_BITS;
}

struct bm_curve *bm_sample_curve(const struct bm_survey *survey, const struct bm_node *n,
                                 struct bm_node *x, struct bm_ctx *ctx)
{
    struct bm_curve *curve = BM_NEW(ctx, struct bm_curve, 1);
    *curve = (struct bm_curve){ctx, survey, n, x, .points = NULL};
    struct bm_interval words = bm_word_interval(x);
    int64_t longest = is_exact(curve) ? 1 : (words.max - words.min) / EVEN_SAMPLES;
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct point));
    for (struct point p = {.x = words.min};;) {
        g_array_append_val(points, p);
        if (p.x == words.max)
            break;
        int64_t step = MIN(llabs(p.x - x->type.word.zero) / SAMPLES_AN_OCTAVE, longest);
        p.x = MIN(p.x + MAX(step, 1), words.max);
    }
    curve->count = (int)points->len;
    curve->points = bm_copy(ctx, points->data, points->len * sizeof(struct point));
    return evaluate(curve, curve->points, curve->count) ? curve : NULL;
}

struct bm_real_range bm_curve_range(const struct bm_curve *curve)
{
    struct bm_real_range range = {0};
    for (const struct point *p = curve->points; p < curve->points + curve->count; p++)
        range = (struct bm_real_range){fmin(range.min, p->y), fmax(range.max, p->y)};
    double margin = is_exact(curve) ? 1 : 1 + 1.0 / 256; /* for a peak between samples */
    return (struct bm_real_range){range.min * margin, range.max * margin};
}

/* In steps of the result. What is not a number goes below them all, and so overflows. */
static double height(const struct bm_curve *curve, const struct point *p)
{
    double y = fmin(fmax(p->y / curve->scale, curve->limits.min), curve->limits.max);
    return is_exact(curve) ? rint(y) : y;
}

static double tolerance(const struct bm_curve *curve, double y)
{
    return fmax(curve->least_error, curve->share * (curve->magnitude + fabs(y)));
}

/* Samples the middle of each gap that is not known to be straight. Returns how many it sampled, or
 * -1 after an error. */
static int bisect(struct bm_curve *curve)
{
    g_autofree struct point *middles = g_new(struct point, (size_t)curve->count);
    struct point *old = curve->points;
    int added = 0;
    for (int i = 0; i + 1 < curve->count; i++) {
        old[i].is_joined |= old[i + 1].x - old[i].x == 1;
        if (!old[i].is_joined)
            middles[added++] = (struct point){.x = old[i].x + (old[i + 1].x - old[i].x) / 2};
    }
    if (added == 0 || curve->count + added > MAX_SAMPLES)
        return 0;
    if (!evaluate(curve, middles, added))
        return -1;
    struct point *to = curve->points =
        BM_NEW(curve->ctx, struct point, (size_t)(curve->count + added));
    const struct point *middle = middles;
    for (const struct point *p = old; p < old + curve->count; p++) {
        *to++ = *p;
        if (p->is_joined || p + 1 == old + curve->count)
            continue;
        double along = (double)(middle->x - p->x) / (double)(p[1].x - p->x);
        double line = height(curve, p) + along * (height(curve, p + 1) - height(curve, p));
        *to = *middle++;
        to->is_joined = to[-1].is_joined =
            fabs(height(curve, to) - line) <= tolerance(curve, line) / 2;
        to++;
    }
    curve->count += added;
    return added;
}

struct pieces {
    int count; /* past BM_MAX_PIECES, the lists are not complete */
    int shift;
    bool misses; /* a gap needed a slope that there is not */
    int64_t *starts, *offsets;
    int32_t *slopes;
};

/* The last sample that a piece from `first` reaches, and the slope that takes it there. */
static int extend(const struct bm_curve *curve, int first, struct pieces *pieces, double *slope)
{
    const struct point *start = &curve->points[first];
    struct bm_real_range slopes = {-exp2(SLOPE_BITS), exp2(SLOPE_BITS)};
    double y = height(curve, start);
    int last = first;
    for (; last + 1 < curve->count; last++) {
        const struct point *p = &curve->points[last + 1];
        double rise = height(curve, p) - y;
        double room = tolerance(curve, y + rise);
        double by_word = exp2(pieces->shift) / (double)(p->x - start->x);
        struct bm_real_range next = {fmax(slopes.min, ceil((rise - room) * by_word)),
                                     fmin(slopes.max, floor((rise + room) * by_word))};
        if (next.min <= next.max) {
            slopes = next;
        } else if (last == first && p->x - start->x > 1) {
            pieces->misses = true;
            *slope = CLAMP(rint(rise * by_word), slopes.min, slopes.max);
            return first + 1;
        } else {
            break;
        }
    }
    *slope = trunc((slopes.min + slopes.max) / 2);
    return last;
}

static void fit(const struct bm_curve *curve, int shift, struct pieces *pieces)
{
    pieces->count = 0;
    pieces->shift = shift;
    pieces->misses = false;
    for (int first = 0; first < curve->count && pieces->count <= BM_MAX_PIECES;) {
        const struct point *start = &curve->points[first];
        double slope;
        int last = extend(curve, first, pieces, &slope);
        int i = pieces->count++;
        pieces->starts[i] = start->x;
        pieces->slopes[i] = (int32_t)slope;
        pieces->offsets[i] =
            llrint(ldexp(height(curve, start), shift)) - start->x * pieces->slopes[i];
        bool has_gap =
            last + 1 < curve->count && curve->points[last + 1].x > curve->points[last].x + 1;
        first = has_gap ? last : last + 1;
    }
}

/* Slopes get the fewest fraction bits that cost few more pieces, since each bit widens the
 * multiplier. */
static void fit_narrowly(const struct bm_curve *curve, struct pieces *pieces)
{
    int counts[MAX_SHIFT + 1];
    int fewest = INT_MAX;
    for (int shift = 0; shift <= MAX_SHIFT; shift++) {
        fit(curve, shift, pieces);
        counts[shift] = pieces->count + (pieces->misses ? 4 * BM_MAX_PIECES : 0);
        fewest = MIN(fewest, counts[shift]);
    }
    int shift = 0;
    while (counts[shift] > fewest + MIN(fewest / 4 + 1, BM_MAX_PIECES / 8))
        shift++;
    fit(curve, shift, pieces);
}

/* A side that the curve never passes is clipped, so that no error of the fit is an overflow. */
static void set_limits(struct bm_curve *curve, struct bm_result *result)
{
    const struct bm_word *word = &result->word;
    int64_t min = MAX(result->min, bm_word_min(word) - 1);
    int64_t max = MIN(result->max, bm_word_max(word) + 1);
    curve->scale = word->scale;
    curve->limits = (struct bm_real_range){(double)(min - word->zero), (double)(max - word->zero)};
    bool passes_min = false;
    bool passes_max = false;
    for (const struct point *p = curve->points; p < curve->points + curve->count; p++) {
        int64_t y = llrint(height(curve, p)) + word->zero;
        passes_min |= y < bm_word_min(word);
        passes_max |= y > bm_word_max(word);
    }
    result->min = passes_min ? result->min : MAX(min, bm_word_min(word));
    result->max = passes_max ? result->max : MIN(max, bm_word_max(word));
}

static struct bm_node *add_table(struct bm_graph *g, struct bm_node *x, struct pieces *pieces,
                                 struct bm_result result)
{
    if (pieces->count == 1) {
        pieces->starts[1] = pieces->starts[0];
        pieces->offsets[1] = pieces->offsets[0];
        pieces->slopes[1] = pieces->slopes[0];
        pieces->count = 2;
    }
    int64_t count = pieces->count;
    struct bm_shifted attrs = {result, pieces->shift};
    return BM_ADD(g, &bm_op_qtable, &attrs, x,
                  bm_const(g, BM_TYPE(BM_I64, count - 1), pieces->starts + 1),
                  bm_const(g, BM_TYPE(BM_I64, count), pieces->offsets),
                  bm_const(g, BM_TYPE(BM_I32, count), pieces->slopes));
}

struct bm_node *bm_fit_table(struct bm_graph *g, struct bm_curve *curve, struct bm_result result,
                             int bits)
{
    set_limits(curve, &result);
    curve->least_error = is_exact(curve) ? 0.49 : 0.25;
    curve->share = bits && !is_exact(curve) ? exp2(-MIN(bits, MAX_BITS) - 2) : 0;
    curve->magnitude = bm_least_magnitude(curve->survey, curve->n) / curve->scale;
    for (int added = 1; added > 0;)
        if ((added = bisect(curve)) < 0)
            return NULL;

    size_t room = (size_t)MIN(curve->count, BM_MAX_PIECES) + 1;
    struct pieces pieces = {.starts = BM_NEW(g->ctx, int64_t, room),
                            .offsets = BM_NEW(g->ctx, int64_t, room),
                            .slopes = BM_NEW(g->ctx, int32_t, room)};
    /* A curve that needs too many pieces is fitted loosely, and its error then judged as any is. */
    for (fit_narrowly(curve, &pieces); pieces.count > BM_MAX_PIECES; fit_narrowly(curve, &pieces)) {
        curve->least_error *= 4;
        curve->share *= 4;
    }
    return add_table(g, curve->x, &pieces, result);
}
