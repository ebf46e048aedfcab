/* bmconv_planes: a BM layer, and its pooling, on planes of bytes.
 *
 * Words go through the log table into planes of codes; the layer makes a plane of results for each
 * filter; pooling works in place; and the pixels that are wanted go on, through a table, to a
 * tensor or straight to the next layer's codes.
 *
 * With a stride, each channel is split into phases, the pixels that are a whole number of strides
 * apart, so that within one plane the stride is 1. */
#include "runtime/kernels/bmconv_planes.h"

#include "ops/integer/vector.h"
#include "runtime/kernels/byte_planes.h"

enum { ROWS, COLUMNS, AXES };
enum { MAX_PHASES = 16, FEWEST_PIXELS = 4, BYTE_VALUES = 256 };

struct axis {
    int64_t in, out, kernel, stride, dilation, pad;
    int64_t pool, pool_stride, pooled;
};

/* The batch of an fc layer is one row of pixels. */
struct geometry {
    int64_t batch, channels, filters, parts;
    struct axis axis[AXES];
    int64_t pitch;      /* of both kinds of plane */
    int64_t code_plane; /* bytes; they lie in the order [image, channel, part, phase] */
    int64_t result_plane, tile;
};

/* Bytes that stand for words, in any layout. */
struct view {
    struct bm_ref ref;
    int64_t image, channel, step[AXES];
    bool is_signed;
    int64_t offset; /* from a byte to its word */
};

static struct axis axis_of(const struct bm_node *n, int which)
{
    const struct bm_window *window = n->attrs;
    struct axis a = {1, 1, 1, 1, 1, 0, 1, 1, 1};
    int i = window->kernel.n - AXES + which;
    if (window->kernel.n == 0 && which == COLUMNS)
        a.in = a.out = a.pooled = n->type.dim[0];
    if (i < 0)
        return a;
    a.in = n->in[0]->type.dim[i + 1];
    a.pooled = n->type.dim[i + 1];
    a.kernel = window->kernel.v[i];
    a.stride = window->stride.v[i];
    a.dilation = window->dilation.v[i];
    a.pad = window->pad_before.v[i];
    a.out =
        (a.in + a.pad + window->pad_after.v[i] - (a.kernel - 1) * a.dilation - 1) / a.stride + 1;
    const struct bm_planes *fused = n->op == &bm_op_bmconv_planes ? n->attrs : NULL;
    if (fused && fused->pool_kernel.n) {
        a.pool = fused->pool_kernel.v[i];
        a.pool_stride = MIN(fused->pool_stride.v[i], a.out);
    }
    return a;
}

/* How many pixels of one phase the windows cover. */
static int64_t reach(const struct axis *a)
{
    return a->out + (a->kernel - 1) * a->dilation / a->stride;
}

static int64_t phases(const struct geometry *m)
{
    return m->axis[ROWS].stride * m->axis[COLUMNS].stride;
}

static int64_t image_bytes(const struct geometry *m)
{
    return m->channels * m->parts * phases(m) * m->code_plane;
}

static struct geometry geometry_of(const struct bm_node *n)
{
    struct geometry m = {
        .batch = n->type.rank > 2 ? n->type.dim[0] : 1,
        .channels = bm_last_dim(n->in[0]),
        .filters = bm_last_dim(n),
        .parts = bm_count_branches(n).reads_negative_parts ? 2 : 1,
        .axis = {axis_of(n, ROWS), axis_of(n, COLUMNS)},
    };
    /* The padding before one row serves as the padding after the last. */
    const struct axis *a = &m.axis[COLUMNS];
    int64_t data_end = MIN(bm_ceil_div(a->pad + a->in, a->stride), reach(a));
    m.pitch = MAX(MAX(a->out, data_end), reach(a) - a->pad / a->stride);
    m.code_plane = reach(&m.axis[ROWS]) * m.pitch;
    return m;
}

bool bm_suits_planes(const struct bm_node *n)
{
    if (!bm_is_flat(n) || n->type.word.bits > 8 || bm_type_count(&n->in[0]->type) == 0)
        return false;
    const int8_t *shift = n->in[BM_BMCONV_SHIFT]->data;
    g_autofree struct bm_interval *sums = g_new(struct bm_interval, (size_t)bm_last_dim(n));
    bm_bmconv_sums(n, sums);
    for (int64_t f = 0; f < bm_last_dim(n); f++)
        if (sums[f].min < INT16_MIN ||
            sums[f].max + (shift[f] > 0 ? 1 << (shift[f] - 1) : 0) > INT16_MAX)
            return false;
    struct geometry m = geometry_of(n);
    double planes = (double)m.batch * (double)(m.channels * m.parts * MAX_PHASES + m.filters);
    double slack = (double)reach(&m.axis[COLUMNS]) + 512;
    return phases(&m) <= MAX_PHASES && m.axis[ROWS].out * m.axis[COLUMNS].out >= FEWEST_PIXELS &&
           planes * ((double)m.code_plane + slack) <= BM_MAX_SCRATCH_BYTES;
}

/* Results that no pool reads are left out, unless they could show an overflow. */
static int64_t wanted(const struct bm_plan *plan, const struct axis *a)
{
    return plan->overflow.block ? a->out : (a->pooled - 1) * a->pool_stride + a->pool;
}

/* The tile that wastes least, where walking the list costs about as much as half a vector. */
static struct geometry tiled_geometry(const struct bm_plan *plan, const struct bm_node *n)
{
    struct geometry m = geometry_of(n);
    int64_t pixels = (wanted(plan, &m.axis[ROWS]) - 1) * m.pitch + wanted(plan, &m.axis[COLUMNS]);
    int64_t vectors = bm_ceil_div(pixels, plan->isa->vector_bytes);
    const int64_t tiles[] = {2, 3, 5, BM_MAX_PLANE_TILE};
    m.tile = 1;
    size_t choices = plan->isa->vector_bytes > 16 ? G_N_ELEMENTS(tiles) : 1;
    for (size_t i = 0; i < choices; i++)
        if (bm_ceil_div(vectors, tiles[i]) * (2 * tiles[i] + 1) <
            bm_ceil_div(vectors, m.tile) * (2 * m.tile + 1))
            m.tile = tiles[i];
    m.result_plane = bm_ceil_div(vectors, m.tile) * m.tile * plan->isa->vector_bytes;
    return m;
}

static struct view tensor_view(struct bm_ref ref, const struct bm_type *type, int64_t rows,
                               int64_t columns)
{
    int64_t channels = type->dim[type->rank - 1];
    return (struct view){.ref = ref,
                         .image = rows * columns * channels,
                         .channel = 1,
                         .step = {columns * channels, channels},
                         .is_signed = type->word.is_signed};
}

static struct view results_view(struct bm_ref ref, const struct bm_node *n,
                                const struct geometry *m)
{
    return (struct view){
        .ref = ref,
        .image = m->filters * m->result_plane,
        .channel = m->result_plane,
        .step = {m->axis[ROWS].pool_stride * m->pitch, m->axis[COLUMNS].pool_stride},
        .offset = bm_word_interval(n).min,
    };
}

static struct view input_view(struct bm_plan *plan, const struct bm_node *x,
                              const struct geometry *m)
{
    if (x->op != &bm_op_bmconv_planes || !((const struct bm_planes *)x->attrs)->keeps_planes)
        return tensor_view(bm_ref_of(plan, x), &x->type, m->axis[ROWS].in, m->axis[COLUMNS].in);
    struct geometry producer = tiled_geometry(plan, x);
    return results_view(bm_ref_of(plan, x), x, &producer);
}

/* The longer of the channels and the columns goes innermost. */
static void regrid(struct bm_plan *plan, const struct view *to, const struct view *from,
                   const int64_t count[4], struct bm_ref table)
{
    const int64_t to_step[] = {to->image, to->channel, to->step[ROWS], to->step[COLUMNS]};
    const int64_t from_step[] = {from->image, from->channel, from->step[ROWS], from->step[COLUMNS]};
    static const int orders[2][4] = {{0, 1, 2, 3}, {0, 2, 3, 1}};
    const int *order = orders[count[1] > count[3]];
    struct bm_regrid_params p;
    for (int i = 0; i < 4; i++) {
        p.count[i] = (int32_t)count[order[i]];
        p.from[i] = (int32_t)from_step[order[i]];
        p.to[i] = (int32_t)to_step[order[i]];
    }
    BM_CALL(plan, regrid, &p, to->ref, from->ref, table);
}

/* The code of each byte's positive part, or for part 1 its negative part. */
static struct bm_ref code_table(struct bm_plan *plan, const struct bm_node *n, const struct view *x,
                                int64_t part)
{
    const uint8_t *log_table = n->in[BM_BMCONV_LOG]->data;
    uint8_t *table = BM_NEW(plan->ctx, uint8_t, BYTE_VALUES);
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        int64_t value = (x->is_signed ? (int8_t)byte : byte) + x->offset - n->in[0]->type.word.zero;
        table[byte] = log_table[CLAMP(part ? -value : value, 0, UINT8_MAX)];
    }
    return bm_ref_const(plan, BM_U8, BYTE_VALUES, table);
}

/* Fills one phase of one part, for every image and channel. */
static void fill_phase(struct bm_plan *plan, const struct geometry *m, struct bm_ref plane,
                       struct view x, int64_t phase, struct bm_ref table)
{
    struct view codes = {.ref = plane,
                         .image = image_bytes(m),
                         .channel = image_bytes(m) / m->channels,
                         .step = {m->pitch, 1}};
    int64_t count[4] = {m->batch, m->channels};
    for (int i = ROWS; i < AXES; i++) {
        const struct axis *a = &m->axis[i];
        int64_t own = i == ROWS ? phase / m->axis[COLUMNS].stride : phase % a->stride;
        int64_t first = bm_ceil_div(MAX(a->pad - own, 0), a->stride);
        int64_t end = MIN(bm_ceil_div(MAX(a->pad + a->in - own, 0), a->stride), reach(a));
        if (end <= first || (a->kernel == 1 && own > 0))
            return;
        count[2 + i] = end - first;
        codes.ref = bm_ref_at(codes.ref, (size_t)(first * codes.step[i]));
        x.ref = bm_ref_at(x.ref, (size_t)((first * a->stride + own - a->pad) * x.step[i]));
        x.step[i] *= MIN(a->stride, a->in);
    }
    regrid(plan, &codes, &x, count, table);
}

static struct bm_ref make_codes(struct bm_plan *plan, const struct bm_node *n,
                                const struct geometry *m)
{
    /* The last tile reads past the last plane. */
    int64_t slack = m->tile * plan->isa->vector_bytes + reach(&m->axis[COLUMNS]);
    struct bm_clear_planes_params clear = {(int32_t)(m->batch * image_bytes(m) + slack)};
    struct bm_ref codes = bm_ref_scratch(plan, (size_t)clear.bytes);
    struct view x = input_view(plan, n->in[0], m);
    BM_CALL(plan, clear_planes, &clear, codes);
    for (int64_t part = 0; part < m->parts; part++) {
        struct bm_ref table = code_table(plan, n, &x, part);
        for (int64_t phase = 0; phase < phases(m); phase++)
            fill_phase(plan, m,
                       bm_ref_at(codes, (size_t)((part * phases(m) + phase) * m->code_plane)), x,
                       phase, table);
    }
    return codes;
}

static struct bm_ref plane_list(struct bm_plan *plan, const struct bm_node *n,
                                const struct geometry *m)
{
    const struct axis *rows = &m->axis[ROWS];
    const struct axis *columns = &m->axis[COLUMNS];
    int64_t fan_in = bm_fan_in(n);
    int64_t channels = m->channels / ((const struct bm_conv *)n->attrs)->groups;
    g_autofree int32_t *offsets = g_new(int32_t, (size_t)(m->parts * fan_in));
    for (int64_t i = 0; i < m->parts * fan_in; i++) {
        int64_t tap = i % fan_in / channels;
        int64_t row = tap / columns->kernel * rows->dilation;
        int64_t column = tap % columns->kernel * columns->dilation;
        int64_t phase = row % rows->stride * columns->stride + column % columns->stride;
        int64_t plane = (i % channels * m->parts + i / fan_in) * phases(m) + phase;
        offsets[i] = (int32_t)(plane * m->code_plane + row / rows->stride * m->pitch +
                               column / columns->stride);
    }
    return bm_branch_list(plan, n, offsets, (int32_t)(image_bytes(m) / m->channels * channels));
}

static struct bm_ref meant_pixels(struct bm_plan *plan, const struct geometry *m)
{
    if (!plan->overflow.block)
        return BM_NO_REF;
    uint8_t *meant = BM_NEW(plan->ctx, uint8_t, (size_t)m->result_plane);
    for (int64_t row = 0; row < m->axis[ROWS].out; row++)
        memset(meant + row * m->pitch, UINT8_MAX, (size_t)m->axis[COLUMNS].out);
    return bm_ref_const(plan, BM_U8, (size_t)m->result_plane, meant);
}

static struct bm_ref make_results(struct bm_plan *plan, const struct bm_node *n,
                                  const struct geometry *m)
{
    struct bm_result_params result = bm_result_params(bm_result_of(n));
    struct bm_planes_params p = {
        .batch = (int32_t)m->batch,
        .filters = (int32_t)m->filters,
        .image_bytes = (int32_t)image_bytes(m),
        .plane_bytes = (int32_t)m->result_plane,
        .tile = (int32_t)m->tile,
        .exp_entries = (int32_t)bm_last_dim(n->in[BM_BMCONV_EXP]),
        .min = (int32_t)(result.min - result.zero),
        .max = (int32_t)(result.max - result.zero),
    };
    p.safe_min = result.watch_min ? p.min : INT16_MIN;
    p.safe_max = result.watch_max ? p.max : INT16_MAX;
    struct bm_pool_planes_params pool = {
        .bytes = p.batch * p.filters * p.plane_bytes,
        .rows = (int32_t)m->axis[ROWS].pool,
        .columns = (int32_t)m->axis[COLUMNS].pool,
        .pitch = (int32_t)m->pitch,
    };
    int32_t slack = (pool.rows - 1) * pool.pitch + pool.columns - 1;
    struct bm_ref codes = make_codes(plan, n, m);
    struct bm_ref results = bm_ref_scratch(plan, (size_t)pool.bytes + (size_t)slack);
    BM_CALL(plan, bmconv_planes, &p, results, codes, plane_list(plan, n, m),
            bm_ref_of(plan, n->in[BM_BMCONV_EXP]), meant_pixels(plan, m), plan->overflow);
    if (slack)
        BM_CALL(plan, pool_planes, &pool, results);
    return results;
}

static void planes_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct geometry m = tiled_geometry(plan, n);
    struct view results = results_view(make_results(plan, n, &m), n, &m);
    if (((const struct bm_planes *)n->attrs)->keeps_planes) {
        bm_ref_alias(plan, n, results.ref);
        return;
    }
    uint8_t *words = BM_NEW(plan->ctx, uint8_t, BYTE_VALUES);
    for (int byte = 0; byte < BYTE_VALUES; byte++)
        words[byte] = (uint8_t)(byte + results.offset);
    const int64_t count[] = {m.batch, m.filters, m.axis[ROWS].pooled, m.axis[COLUMNS].pooled};
    struct view y = tensor_view(bm_ref_of(plan, n), &n->type, count[2], count[3]);
    regrid(plan, &y, &results, count, bm_ref_const(plan, BM_U8, BYTE_VALUES, words));
}

static bool planes_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_planes *a = n->attrs;
    if (!g->isa)
        return BM_FAIL(g, "only bmcc's own passes make bmconv_planes; write bmconv instead");
    if (!bm_op_bmconv.infer(g, n))
        return false;
    for (int i = 0; i < a->pool_kernel.n; i++)
        n->type.dim[i + 1] = (n->type.dim[i + 1] - a->pool_kernel.v[i]) / a->pool_stride.v[i] + 1;
    return true;
}

static const struct bm_attr planes_attrs[] = {
    BM_CONV_ATTRS,
    BM_RESULT_ATTRS(struct bm_planes, layer.result.),
    {BM_ATTR(struct bm_planes, pool_kernel)},
    {BM_ATTR(struct bm_planes, pool_stride)},
    {BM_ATTR(struct bm_planes, keeps_planes)},
    {0},
};

/* What fuse-integer makes it from. */
static const char *const planes_examples[] = {
    BM_EXAMPLE_BRANCHES
    "input x: f32[1,71,2]; q = quantize(x, bits=8, signed=true, scale=0.02)\n"
    "h = bmconv(q, i, w, b, s, logs, exps, kernel=[4], stride=[1], dilation=[1], pad_before=[1], "
    "pad_after=[1], bits=8, min=0)\n"
    "p = pool_max(h, kernel=[2], stride=[2], dilation=[1], pad_before=[0], pad_after=[0])\n"
    "output bmconv(p, i, w, b, s, logs, exps, kernel=[4], stride=[1], dilation=[2], "
    "pad_before=[0], pad_after=[2], bits=7, signed=true)",
    NULL,
};

const struct bm_op bm_op_bmconv_planes = {
    .name = "bmconv_planes",
    .doc = "A bmconv and its pooling, laid out for a CPU. Only bmcc's own passes make it.",
    .inputs = BM_BMCONV_INPUTS,
    BM_ATTRS(struct bm_planes, planes_attrs),
    .infer = planes_infer,
    .lower = planes_lower,
    .examples = planes_examples,
};
