/* chain SEED FOLDER [bm|parts|graph]: writes the Verilog folder of a small random integer model.
 *
 * Shapes, windows, word sizes, constants and folding all come from the seed. With "bm", every layer
 * is a BM one; with "parts", layers are partitioned, and often binary; with "graph", tensors part
 * and meet. The folder's own bench then
 * checks the design against the interpreter. */
#include <math.h>
#include <stdio.h>

#include "backends/resources/resources.h"
#include "backends/verilog/design.h"
#include "backends/verilog/traffic.h"
#include "base/random.h"
#include "chain.h"
#include "exec/program.h"
#include "ops/integer/binary.h"
#include "ops/move/move.h"

struct bm_graph *g;
static struct bm_random dice;
static bool only_bm;
static int64_t parts; /* 0 unless layers are partitioned */

int64_t between(int64_t min, int64_t max)
{
    return min + (int64_t)(bm_random_bits(&dice) % (uint64_t)(max - min + 1));
}

bool one_in(int64_t n)
{
    return between(1, n) == 1;
}

static struct bm_word random_word(void)
{
    struct bm_word word = {.bits = only_bm || !one_in(4) ? between(3, 8) : between(1, 32)};
    word.is_signed = one_in(2);
    word.scale = 1;
    word.zero = one_in(2) ? 0 : between(bm_word_min(&word), bm_word_max(&word));
    return word;
}

struct bm_result random_result(bool may_round_to_even)
{
    struct bm_result result = {.word = random_word(), .min = INT64_MIN, .max = INT64_MAX};
    if (one_in(3))
        result.min = MAX(result.word.zero - 2, bm_word_min(&result.word));
    if (one_in(4))
        result.max = bm_word_max(&result.word);
    result.ties_to_even = may_round_to_even && one_in(3);
    return result;
}

struct bm_node *random_const(struct bm_type type, int64_t min, int64_t max)
{
    void *data = bm_alloc(g->ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 0; i < bm_type_count(&type); i++)
        bm_store_int(data, type.dtype, i, between(min, max));
    return bm_const(g, type, data);
}

static struct bm_window random_window(const struct bm_node *x, bool is_pool)
{
    int n = x->type.rank - 2;
    int64_t *lists = BM_NEW(g->ctx, int64_t, 5 * BM_MAX_SPATIAL);
    int64_t *kernel = lists;
    int64_t *stride = kernel + n;
    int64_t *dilation = stride + n;
    int64_t *before = dilation + n;
    int64_t *after = before + n;
    for (int i = 0; i < n; i++) {
        int64_t size = x->type.dim[i + 1];
        kernel[i] = between(1, MIN(size, 3));
        stride[i] = one_in(2) ? 1 : between(2, 3);
        dilation[i] = 2 * kernel[i] - 1 <= size && one_in(3) ? 2 : 1;
        int64_t most = is_pool ? MIN(kernel[i] - 1, 1) : 2;
        before[i] = one_in(2) ? 0 : between(0, most);
        after[i] = one_in(2) ? 0 : between(0, most);
    }
    return (struct bm_window){{n, kernel}, {n, stride}, {n, dilation}, {n, before}, {n, after}};
}

/* Also gives the weights' shape. */
static struct bm_conv random_conv(const struct bm_node *x, struct bm_type *weights)
{
    int64_t channels = x->type.dim[x->type.rank - 1];
    struct bm_conv conv = {random_window(x, false), one_in(2) ? 1 : between(1, MIN(channels, 4))};
    if (parts && !one_in(8))
        conv.groups = parts;
    while (channels % conv.groups)
        conv.groups--;
    *weights = (struct bm_type){0};
    for (int i = 0; i < conv.window.kernel.n; i++)
        weights->dim[weights->rank++] = conv.window.kernel.v[i];
    weights->dim[weights->rank++] = channels / conv.groups;
    weights->dim[weights->rank++] =
        conv.groups * (one_in(2) ? between(1, parts ? 5 : 6 / conv.groups) : 2 << between(0, 2));
    return conv;
}

/* Shifts that bring sums of about 2^size near the result's range, and some past it. */
static struct bm_node *shifts_for(int64_t filters, int64_t size, const struct bm_result *result,
                                  int64_t min, int64_t max)
{
    int64_t shift = size - result->word.bits;
    return random_const(BM_TYPE(BM_I8, filters), CLAMP(shift, min, max),
                        CLAMP(shift + 2, min, max));
}

static struct bm_node *add_qconv(struct bm_node *x)
{
    struct bm_type shape;
    struct bm_integer_conv attrs = {.conv = random_conv(x, &shape)};
    attrs.result = random_result(true);
    int64_t filters = shape.dim[shape.rank - 1];
    int64_t weight_bits = between(1, 12);
    int64_t multiplier_bits = one_in(2) ? 0 : between(1, 10);
    int64_t limit = INT64_C(1) << (weight_bits - 1);
    bool is_mean = one_in(6);
    int64_t bias = is_mean ? 0 : limit << (x->type.word.bits - 1);
    shape.dtype = weight_bits > 8 ? BM_I16 : BM_I8;

    struct bm_node *in[BM_QCONV_INPUTS] = {x};
    in[BM_QCONV_WEIGHT] = random_const(shape, is_mean ? limit - 1 : -limit, limit - 1);
    in[BM_QCONV_BIAS] = random_const(BM_TYPE(BM_I64, filters), -bias, bias);
    in[BM_QCONV_MULTIPLIER] = random_const(BM_TYPE(BM_I32, filters), multiplier_bits ? -3 : 1,
                                           INT64_C(1) << multiplier_bits);
    in[BM_QCONV_SHIFT] = shifts_for(filters, x->type.word.bits + weight_bits + multiplier_bits,
                                    &attrs.result, 0, 62);
    return bm_add(g, &bm_op_qconv, &attrs, BM_QCONV_INPUTS, in);
}

/* Thresholds and shifts are near the usual size of a sum, so that results vary. */
static struct bm_node *add_binary(struct bm_node *x)
{
    struct bm_type shape;
    struct bm_integer_conv attrs = {.conv = random_conv(x, &shape)};
    attrs.result = random_result(true);
    if (!one_in(3)) {
        struct bm_word bit = {.bits = 1, .is_signed = one_in(4), .scale = 1};
        attrs.result = (struct bm_result){bit, bm_word_min(&bit), bm_word_max(&bit), one_in(2)};
    }
    int64_t filters = shape.dim[shape.rank - 1];
    int64_t bias = INT64_C(1) << (x->type.word.bits - 1);
    const int8_t *sizes = random_const(BM_TYPE(BM_I8, filters), 1, one_in(2) ? 1 : 3)->data;
    int8_t *weights = BM_NEW(g->ctx, int8_t, (size_t)bm_type_count(&shape));
    for (int64_t i = 0; i < bm_type_count(&shape); i++)
        weights[i] = (int8_t)(one_in(2) ? sizes[i % filters] : -sizes[i % filters]);
    shape.dtype = BM_I8;
    return BM_ADD(g, &bm_op_qconv, &attrs, x, bm_const(g, shape, weights),
                  random_const(BM_TYPE(BM_I64, filters), -bias, bias),
                  random_const(BM_TYPE(BM_I32, filters), one_in(2) ? 1 : -2, 1),
                  shifts_for(filters, x->type.word.bits, &attrs.result, 0, 62));
}

static void add_curves(struct bm_node **in)
{
    int steps = one_in(2) ? 8 : 16;
    uint8_t *logs = BM_NEW(g->ctx, uint8_t, 256);
    uint8_t *exps = BM_NEW(g->ctx, uint8_t, 128);
    for (int i = 1; i < 256; i++)
        logs[i] = (uint8_t)lrint(steps * (log2(i) + 2));
    for (int i = 1; i < 8 * steps; i++)
        exps[i] = (uint8_t)lrint(exp2((double)i / steps));
    in[BM_BMCONV_LOG] = bm_const(g, BM_TYPE(BM_U8, 256), logs);
    in[BM_BMCONV_EXP] = bm_const(g, BM_TYPE(BM_U8, 8 * steps), exps);
}

static struct bm_node *add_bmconv(struct bm_node *x)
{
    struct bm_type shape;
    struct bm_integer_conv attrs = {.conv = random_conv(x, &shape)};
    attrs.result = random_result(false);
    int64_t filters = shape.dim[shape.rank - 1];
    int64_t fan_in = bm_type_count(&shape) / filters;
    shape = BM_TYPE(BM_I32, filters, 2, between(1, 3));
    shape.dim[shape.rank++] = between(1, 7);

    struct bm_node *in[BM_BMCONV_INPUTS] = {x};
    in[BM_BMCONV_INDEX] = random_const(shape, 0, between(1, 2) * fan_in - 1);
    shape.dtype = BM_U8;
    uint8_t *weights = BM_NEW(g->ctx, uint8_t, (size_t)bm_type_count(&shape));
    int64_t kept = between(1, 4);
    for (int64_t i = 0; i < bm_type_count(&shape); i++)
        weights[i] = (uint8_t)(one_in(kept) ? between(0, 50) : BM_DROPPED);
    in[BM_BMCONV_WEIGHT] = bm_const(g, shape, weights);
    in[BM_BMCONV_BIAS] = random_const(BM_TYPE(BM_I32, filters), -20, 20);
    in[BM_BMCONV_SHIFT] = shifts_for(filters, x->type.word.bits, &attrs.result, -7, 15);
    add_curves(in);
    return bm_add(g, &bm_op_bmconv, &attrs, BM_BMCONV_INPUTS, in);
}

static struct bm_node *add_rescale(struct bm_node *x)
{
    int64_t multipliers[] = {one_in(2) ? 64 : between(-100, 100), between(-50, 50)};
    struct bm_rescale attrs = {.result = random_result(true), .multiplier = {1, multipliers}};
    attrs.shift = x->type.word.bits + 7 - attrs.result.word.bits - between(0, 1);
    if (one_in(2))
        return BM_ADD(g, &bm_op_rescale, &attrs, x);

    struct bm_type type = x->type;
    for (int i = 0; i < type.rank; i++)
        type.dim[i] = one_in(2) ? type.dim[i] : 1;
    attrs.multiplier.n = 2;
    return BM_ADD(g, &bm_op_rescale, &attrs,
                  random_const(type, bm_word_min(&type.word), bm_word_max(&type.word)), x);
}

struct bm_node *add_transpose(struct bm_node *x)
{
    int64_t perm[BM_MAX_RANK] = {0};
    for (int i = 0; i < x->type.rank; i++) {
        int64_t other = between(0, i);
        perm[i] = perm[other];
        perm[other] = i;
    }
    return bm_transpose(g, x, (struct bm_ints){x->type.rank, perm});
}

static struct bm_node *add_slice(struct bm_node *x)
{
    int rank = x->type.rank;
    int64_t start[BM_MAX_RANK];
    int64_t step[BM_MAX_RANK];
    int64_t shape[BM_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        int64_t size = x->type.dim[i];
        bool whole = one_in(2);
        start[i] = whole ? 0 : between(0, size - 1);
        step[i] = whole ? 1 : 3 * between(0, 1) - 1;
        shape[i] = step[i] < 0 ? start[i] + 1 : (size - start[i] + step[i] - 1) / step[i];
    }
    struct bm_slice attrs = {{rank, start}, {rank, step}, {rank, shape}};
    return BM_ADD(g, &bm_op_slice, &attrs, x);
}

static struct bm_node *add_softmax(struct bm_node *x)
{
    struct bm_qsoftmax attrs = {.bits = between(1, 16), .shift = MAX(x->type.word.bits - 5, 0)};
    struct bm_node *table = random_const(BM_TYPE(BM_U16, between(1, 20)), 1, UINT16_MAX);
    if (one_in(2))
        return BM_ADD(g, &bm_op_qsoftmax, &attrs, x, table);
    int64_t count = between(1, 20);
    uint32_t *steps = BM_NEW(g->ctx, uint32_t, (size_t)count);
    for (int64_t i = 1; i < count; i++)
        steps[i] = steps[i - 1] + (uint32_t)between(0, 30000);
    return BM_ADD(g, &bm_op_qlogsoftmax, &attrs, x, table,
                  bm_const(g, BM_TYPE(BM_U32, count), steps));
}

static struct bm_node *add_window_max(struct bm_node *x, bool is_sparse)
{
    struct bm_window window = random_window(x, true);
    if (is_sparse)
        window.stride = (struct bm_ints){x->type.rank - 2, x->type.dim + 1};
    return BM_ADD(g, &bm_op_pool_max, &window, x);
}

static struct bm_node *add_partitioned(struct bm_node *x)
{
    int64_t channels = x->type.dim[x->type.rank - 1];
    x = bm_pad_channels(g, x, (channels + parts - 1) / parts * parts);
    if (x && x->type.word.bits <= 28 && !one_in(4))
        x = BM_ADD(g, &bm_op_connect, (&(struct bm_connect){parts, between(-1, 1)}), x);
    if (!x || one_in(8))
        return x;
    return !one_in(3)                            ? add_binary(x)
           : x->type.word.bits <= 8 && one_in(2) ? add_bmconv(x)
                                                 : add_qconv(x);
}

struct bm_node *add_stage(struct bm_node *x)
{
    if (parts && !one_in(4))
        return add_partitioned(x);
    switch (between(0, 9)) {
    case 0:
        return x->type.rank > 2 ? add_window_max(x, false) : x;
    case 1:
        return add_rescale(x);
    case 2:
        return add_transpose(x);
    case 3:
        return add_slice(x);
    case 4:
        return bm_reshape(g, x, BM_INTS(x->type.dim[0], bm_type_span(&x->type, 1, x->type.rank)));
    default:
        return only_bm || (x->type.word.bits <= 8 && one_in(2)) ? add_bmconv(x) : add_qconv(x);
    }
}

struct bm_node *random_input(const char *name)
{
    struct bm_type type = {.rank = (int)between(2, 5), .word = random_word()};
    type.dtype = bm_word_dtype(&type.word);
    type.dim[0] = one_in(4) ? 2 : 1;
    for (int i = 1; i < type.rank; i++)
        type.dim[i] = between(1, 24 / type.rank);
    if (parts && type.rank == 2)
        type.dim[1] = between(1, 90);
    return bm_add_input(g, name, type);
}

static void build_chain(void)
{
    struct bm_node *x = random_input("x");
    for (int64_t left = between(1, 4); x && left > 0; left--) {
        struct bm_node *next = add_stage(x);
        x = !next || bm_type_count(&next->type) <= MAX_WORDS ? next : x;
    }
    /* A small output lets the ports keep up with wide streams before it. */
    if (x && x->type.rank > 2 && one_in(3))
        x = add_window_max(x, true);
    if (x && one_in(5))
        x = add_softmax(x);
    if (x) {
        bm_add_output(g, "y", x);
        bm_sweep(g);
    }
}

/* Anywhere from the least possible to one lane a layer. */
static int64_t random_cycles(const struct bm_verilog_options *options)
{
    struct bm_design slowest;
    if (!bm_design_verilog(g, options, NULL, &slowest))
        return 0;
    int64_t cycles = one_in(3) ? 0 : slowest.timing.cycles >> between(0, 5);
    return MAX(cycles, slowest.least_cycles);
}

/* The bench times a few samples. A backlog could make those faster than a long stream. */
static bool keeps_its_pace(const struct bm_design *design)
{
    enum { WARMING = 60, WATCHED = 12 };
    g_autoptr(bm_traffic) traffic = bm_traffic_new(design->netlist, false);
    int64_t longest = 0;
    for (int64_t i = 1, end = bm_traffic_finish(traffic, WARMING); i <= WATCHED; i++) {
        int64_t interval = bm_traffic_finish(traffic, WARMING + i) - end;
        longest = MAX(longest, interval);
        end += interval;
    }
    return longest == design->timing.cycles ||
           bm_error(g->ctx, NULL, "a long stream takes %d cycles a sample, not %d", (int)longest,
                    (int)design->timing.cycles);
}

static bool has_estimates(const struct bm_netlist *netlist)
{
    for (guint i = 0; i < netlist->instances->len; i++) {
        const struct bm_instance *instance = netlist->instances->pdata[i];
        struct bm_resources taken;
        if (!bm_estimate_resources(instance, &taken))
            return bm_error(g->ctx, NULL, "%s has no estimate", instance->name);
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    struct bm_ctx *ctx = bm_ctx_new();
    struct bm_verilog_options options = {.name = "net", .seed = strtoull(argv[1], NULL, 10)};
    dice.state = options.seed;
    const char *kind = argc > 3 ? argv[3] : "";
    only_bm = strcmp(kind, "bm") == 0;
    parts = strcmp(kind, "parts") == 0 ? between(1, one_in(3) ? 7 : 3) : 0;
    g = bm_graph_new(ctx, "chain", bm_evaluate);
    if (strcmp(kind, "graph") == 0)
        build_graph();
    else
        build_chain();
    if (!ctx->errors)
        options.cycles = random_cycles(&options);
    struct bm_files *files = bm_files_new(ctx);
    struct bm_design design;
    bool done = !ctx->errors && bm_design_verilog(g, &options, bm_files_new(ctx), &design) &&
                keeps_its_pace(&design) && has_estimates(design.netlist) &&
                bm_emit_verilog(files, g, &options) && bm_files_write(files, argv[2]);
    printf("%lld\n", (long long)options.cycles);
    fputs(ctx->diagnostics->str, stderr);
    bm_ctx_free(ctx);
    return !done;
}
