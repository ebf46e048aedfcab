/* bmconv_planes: laying out a BM layer's codes, as runtime/kernels/code_planes.h describes. */
#include "runtime/kernels/bmconv_planes.h"

#include "ops/integer/planes.h"

enum { FEWEST_PIXELS = 4, TILE_VECTORS = 4, CACHE_LINE = 64, MOST_COPIES = 1024 };
enum { FIRST_CACHE = 40 << 10 };
enum { SHORT_EXP = 64, LONG_EXP = 128 };

/* How many bytes of codes a band aims at: a small machine's memory, or part of a large one's
 * second cache. */
enum { SMALL_BAND = 16 << 10, LARGE_BAND = 128 << 10 };

/* Short branches are filled out to the longest if that adds no more than a weight in this many. */
enum { FILLER_SHARE = 8 };

struct layout {
    const struct bm_node *layer; /* channels-last */
    struct bm_plane_axis rows, columns;
    struct bm_branch_counts counts;
    int64_t vector, planes, band_rows;
    bool is_one_run; /* rows of input and result are alike, so a copy need not tell them apart */
    bool by_taps;    /* each tap has a copy of its own */
    struct bm_code_planes_params p;
    int32_t starts[MOST_COPIES], lefts[MOST_COPIES]; /* of each copy: see copy_from() */
};

static int64_t span(const struct bm_plane_axis *a)
{
    return (a->kernel - 1) * a->dilation;
}

/* The window's rows share a copy if they lie a whole number of strides apart. */
static int64_t most_copies(const struct layout *m)
{
    return MIN(m->rows.kernel, m->rows.stride) * m->columns.kernel;
}

static double band_bytes(const struct layout *m, int64_t rows)
{
    double lines = (double)bm_plane_reach(&m->rows, rows + 1) * (double)m->columns.in;
    int64_t runs = rows + span(&m->rows) / m->rows.stride;
    double copy = (double)runs * (double)m->columns.out;
    return (double)m->planes * (lines + (double)(most_copies(m) - m->is_one_run) * copy);
}

static void measure(struct layout *m, const struct bm_node *layer)
{
    *m = (struct layout){layer, bm_plane_axis(layer, BM_ROWS), bm_plane_axis(layer, BM_COLUMNS),
                         .counts = bm_count_branches(layer)};
    m->planes = bm_last_dim(layer->in[0]) * (m->counts.reads_negative_parts ? 2 : 1);
    m->is_one_run =
        m->rows.stride == 1 && m->columns.stride == 1 && m->columns.in == m->columns.out;
}

static bool sums_fit_16_bits(const struct bm_node *n)
{
    const int8_t *shift = n->in[BM_BMCONV_SHIFT]->data;
    g_autofree struct bm_interval *sums = g_new(struct bm_interval, (size_t)bm_last_dim(n));
    bm_bmconv_sums(n, sums);
    for (int64_t f = 0; f < bm_last_dim(n); f++)
        if (sums[f].min < INT16_MIN ||
            sums[f].max + (shift[f] > 0 ? 1 << (shift[f] - 1) : 0) > INT16_MAX)
            return false;
    return true;
}

/* Rows of results that fill a tile of vectors. */
static int64_t tile_rows(const struct layout *m, int64_t vector)
{
    return bm_ceil_div(TILE_VECTORS * vector, m->columns.out);
}

/* A band is taller than the rows that it shares with the next. */
static int64_t fewest_rows(const struct layout *m)
{
    return MAX(2 * span(&m->rows) / m->rows.stride, 1);
}

bool bm_suits_planes(const struct bm_node *n)
{
    if (!bm_is_flat(n) || bm_type_count(&n->in[0]->type) == 0 || !sums_fit_16_bits(n))
        return false;
    struct layout m;
    measure(&m, n);
    double margins = (double)m.planes * (double)(most_copies(&m) + 1) * 4 * CACHE_LINE +
                     (double)bm_plane_reach(&m.columns, m.columns.out) + (double)m.columns.pad;
    double least = band_bytes(&m, MIN(fewest_rows(&m) + tile_rows(&m, CACHE_LINE), m.rows.out));
    return m.rows.out * m.columns.out >= FEWEST_PIXELS && most_copies(&m) <= MOST_COPIES &&
           2 * MAX(least, LARGE_BAND) + margins <= BM_LIST_REACH;
}

/* Bands of about equal height, each with a tile of pixels or more. */
static int64_t choose_band_rows(const struct layout *m, const struct bm_isa *isa)
{
    double budget = isa->id == BM_ISA_PORTABLE ? SMALL_BAND : LARGE_BAND;
    int64_t unit = tile_rows(m, m->vector);
    int64_t rows = bm_round_up(fewest_rows(m), unit);
    while (rows * MAX(isa->threads, 1) < m->rows.out && band_bytes(m, rows + unit) <= budget)
        rows += unit;
    rows = bm_round_up(bm_ceil_div(m->rows.out, bm_ceil_div(m->rows.out, rows)), unit);
    return MIN(rows, m->rows.out);
}

/* Long planes take an odd number of cache lines, so that they do not compete for a few sets. */
static int32_t plane_size(const struct layout *m, int64_t bytes)
{
    bytes = bm_round_up(bytes, m->vector);
    return (int32_t)(bytes % (INT64_C(4) * CACHE_LINE) ? bytes : bytes + CACHE_LINE);
}

/* Where one vector holds a band, a window's lower rows would straddle cache lines on every load. */
static bool suits_copies_by_taps(const struct layout *m)
{
    return m->is_one_run && m->vector == CACHE_LINE && m->band_rows * m->columns.out <= m->vector &&
           m->planes * m->rows.kernel * m->columns.kernel * m->vector <= FIRST_CACHE;
}

static void lay_out_planes(struct layout *m)
{
    m->by_taps = suits_copies_by_taps(m);
    int64_t runs = m->band_rows + (m->by_taps ? 0 : span(&m->rows) / m->rows.stride);
    struct bm_code_planes_params *p = &m->p;
    p->channels = (int32_t)bm_last_dim(m->layer->in[0]);
    p->parts = (int32_t)m->planes / p->channels;
    p->rows = (int32_t)m->rows.in;
    p->columns = (int32_t)m->columns.in;
    p->line_rows = (int32_t)bm_plane_reach(&m->rows, m->band_rows);
    p->pick = (struct bm_pick_params){
        .planes = (int32_t)m->planes,
        .from_plane = plane_size(m, p->line_rows * m->columns.in),
        .to_plane = plane_size(m, runs * m->columns.out),
        .runs = (int32_t)(m->is_one_run ? 1 : runs),
        .run_step = (int32_t)(m->rows.stride * m->columns.in),
        .length = (int32_t)(m->is_one_run ? runs * m->columns.out : m->columns.out),
        .step = (int32_t)m->columns.stride,
    };
    p->lines_at = (int32_t)bm_round_up(m->columns.pad, m->vector);
    p->copies_at = p->lines_at + p->pick.planes * p->pick.from_plane;
    p->mask_bytes = (int32_t)bm_round_up(p->pick.length, m->vector);
}

/* Copies read past the lines, for pixels that they clear or that nothing reads. */
static size_t scratch_bytes(const struct layout *m)
{
    int64_t copies = (int64_t)m->p.copies * m->planes * m->p.pick.to_plane;
    int64_t overrun = m->p.pick.run_step + bm_plane_reach(&m->columns, m->columns.out);
    return (size_t)(m->p.copies_at + MAX(copies, overrun) + 2 * m->vector);
}

/* The copy whose first pixel is in a given row of the lines and column of the input. It is added
 * if it is new. */
static int64_t copy_from(struct layout *m, int64_t row, int64_t left)
{
    int32_t start = (int32_t)(row * m->columns.in + left);
    int32_t i = 0;
    while (i < m->p.copies && (m->starts[i] != start || m->lefts[i] != left))
        i++;
    m->starts[i] = start;
    m->lefts[i] = (int32_t)left;
    m->p.copies = MAX(m->p.copies, i + 1);
    return i;
}

/* Where one tap's codes are in the first plane, and how far apart the planes that it reads are. */
static int64_t place_of_tap(struct layout *m, int64_t tap, int64_t *plane_bytes)
{
    int64_t row = tap / m->columns.kernel * m->rows.dilation;
    int64_t left = tap % m->columns.kernel * m->columns.dilation - m->columns.pad;
    int64_t top = m->by_taps ? row : row % m->rows.stride;
    int64_t below = (row - top) / m->rows.stride * m->columns.out;
    if (m->is_one_run && left == 0 && top == 0) {
        *plane_bytes = m->p.pick.from_plane;
        return m->p.lines_at + below;
    }
    *plane_bytes = m->p.pick.to_plane;
    return m->p.copies_at + copy_from(m, top, left) * m->planes * *plane_bytes + below;
}

/* [groups, 2, fan-in]: where the code for each index is. */
static int32_t *place_codes(struct layout *m)
{
    int64_t groups = ((const struct bm_conv *)m->layer->attrs)->groups;
    int64_t channels = m->p.channels / groups;
    int64_t fan_in = bm_fan_in(m->layer);
    int32_t *offsets = g_new0(int32_t, (size_t)(groups * 2 * fan_in));
    for (int64_t tap = 0; tap < fan_in / channels; tap++) {
        int64_t plane_bytes = 0;
        int64_t first = place_of_tap(m, tap, &plane_bytes);
        for (int64_t plane = 0; plane < m->planes; plane++) {
            int64_t c = plane % m->p.channels;
            int64_t list = c / channels * 2 + plane / m->p.channels;
            offsets[list * fan_in + tap * channels + c % channels] =
                (int32_t)(first + plane * plane_bytes);
        }
    }
    return offsets;
}

static struct bm_ref padding_masks(struct bm_plan *plan, const struct layout *m)
{
    size_t bytes = (size_t)m->p.copies * (size_t)m->p.mask_bytes;
    uint8_t *masks = BM_NEW(plan->ctx, uint8_t, bytes);
    bool is_needed = false;
    for (int64_t copy = 0; copy < m->p.copies; copy++) {
        for (int64_t i = 0; i < m->p.pick.length; i++) {
            int64_t column = m->lefts[copy] + i % m->columns.out * m->columns.stride;
            bool is_inside = column >= 0 && column < m->columns.in;
            masks[copy * m->p.mask_bytes + i] = is_inside ? UINT8_MAX : 0;
            is_needed |= !is_inside;
        }
    }
    return is_needed ? bm_ref_const(plan, BM_U8, bytes, masks) : BM_NO_REF;
}

static struct bm_ref copy_starts(struct bm_plan *plan, const struct layout *m)
{
    size_t count = (size_t)m->p.copies;
    return count ? bm_ref_const(plan, BM_I32, count,
                                bm_copy(plan->ctx, m->starts, count * sizeof *m->starts))
                 : BM_NO_REF;
}

static struct bm_ref exp_table(struct bm_plan *plan, const struct bm_node *n, int64_t entries)
{
    const struct bm_node *table = n->in[BM_BMCONV_EXP];
    uint8_t *longer = BM_NEW(plan->ctx, uint8_t, (size_t)entries);
    for (int64_t i = 0; i < entries; i++)
        longer[i] = ((const uint8_t *)table->data)[MIN(i, bm_last_dim(table) - 1)];
    return bm_ref_const(plan, BM_U8, (size_t)entries, longer);
}

static void planes_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_channels_last_view view;
    const struct bm_node *layer = bm_view_channels_last(&view, n);
    struct layout m;
    measure(&m, layer);
    m.vector = plan->isa->vector_bytes;
    m.band_rows = choose_band_rows(&m, plan->isa);
    lay_out_planes(&m);
    g_autofree int32_t *offsets = place_codes(&m);
    int64_t pixels = bm_type_count(&n->type) / bm_last_dim(layer);
    int64_t fillers = m.counts.longest * m.counts.branches - m.counts.weights;
    struct bm_planes_params p = {
        .batch = (int32_t)(n->type.rank > 2 ? n->type.dim[0] : 1),
        .filters = (int32_t)bm_last_dim(layer),
        .rows = (int32_t)m.rows.out,
        .columns = (int32_t)m.columns.out,
        .band_rows = (int32_t)m.band_rows,
        .row_stride = (int32_t)m.rows.stride,
        .pad_above = (int32_t)m.rows.pad,
        .length = (int32_t)(fillers * FILLER_SHARE <= m.counts.weights ? m.counts.longest : 0),
        .is_small = bm_last_dim(n->in[BM_BMCONV_EXP]) == SHORT_EXP &&
                    ((const uint8_t *)n->in[BM_BMCONV_LOG]->data)[UINT8_MAX] <= INT8_MAX,
        .gives_bytes = n->type.word.bits <= 8,
        .codes = m.p,
        .words = bm_result_params(bm_result_of(n)),
    };
    if (p.gives_bytes)
        p.bytes = bm_byte_result_params(&p.words);
    BM_CALL(plan, bmconv_planes, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_branch_list(plan, layer, offsets, p.length), bm_code_tables(plan, layer, m.p.parts),
            exp_table(plan, n, p.is_small ? SHORT_EXP : LONG_EXP), copy_starts(plan, &m),
            padding_masks(plan, &m), bm_ref_scratch(plan, scratch_bytes(&m)), plan->overflow,
            bm_ref_share(plan, (double)m.counts.weights * (double)pixels / (double)m.vector));
}

static bool planes_infer(struct bm_graph *g, struct bm_node *n)
{
    return bm_infer_planes(g, n, &bm_op_bmconv);
}

static const struct bm_attr planes_attrs[] = {
    BM_CONV_ATTRS,
    BM_RESULT_ATTRS(struct bm_integer_conv, result.),
    {0},
};

/* What fuse_integer makes it from. */
static const char *const planes_examples[] = {
    BM_EXAMPLE_PLANES "output bmconv(p, i, w, b, s, logs, exps, kernel=[4], stride=[1], "
                      "dilation=[2], pad_before=[0], pad_after=[2], bits=7, signed=true)",
    NULL,
};

const struct bm_op bm_op_bmconv_planes = {
    .name = "bmconv_planes",
    .doc = "A bmconv on channels-first bytes. Only bmcc's own passes make it.",
    .inputs = BM_BMCONV_INPUTS,
    BM_ATTRS(struct bm_integer_conv, planes_attrs),
    .infer = planes_infer,
    .lower = planes_lower,
    .examples = planes_examples,
};
