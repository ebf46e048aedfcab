/* Float layers and their gradients, on every instruction set, against naive loops in double
 * precision, over seeded random shapes. */
#include "base/random.h"
#include "exec/interpret.h"
#include "ops/layer/conv.h"
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "passes/pipeline.h"
#include "tests/unit/unit.h"

/* A graph being built, with values for its inputs and the results that it should give. */
struct trial {
    struct bm_ctx *ctx;
    struct bm_graph *g;
    struct bm_random random;
    int seed;
    void *inputs[8];
    const double *expected[8];
    const char *kernel; /* whose calls are counted, in `kernel_calls` */
};

static int kernel_calls;

struct operand {
    struct bm_node *node;
    const float *values;
};

static struct trial start(int seed)
{
    struct bm_ctx *own = bm_ctx_new();
    return (struct trial){
        own, bm_graph_new(own, "trial", bm_evaluate), {(uint64_t)seed}, .seed = seed};
}

static int64_t between(struct trial *t, int64_t low, int64_t high)
{
    return low + bm_random_below(&t->random, (uint32_t)(high - low + 1));
}

static int64_t one_of(struct trial *t, struct bm_ints choices)
{
    return choices.v[between(t, 0, choices.n - 1)];
}

static struct operand random_operand(struct trial *t, struct bm_type type, bool constant)
{
    float *values = BM_NEW(t->ctx, float, (size_t)bm_type_count(&type));
    for (int64_t i = 0; i < bm_type_count(&type); i++)
        values[i] = 2 * bm_random_uniform(&t->random) - 1;
    if (constant)
        return (struct operand){bm_const(t->g, type, values), values};
    t->inputs[t->g->n_inputs] = values;
    return (struct operand){bm_add_input(t->g, "x", type), values};
}

static double *room_for(const struct trial *t, const struct bm_node *n)
{
    return BM_NEW(t->ctx, double, (size_t)bm_type_count(&n->type));
}

static void expect(struct trial *t, struct bm_node *n, const double *values)
{
    REQUIRE(n);
    t->expected[t->g->n_outputs] = values;
    bm_add_output(t->g, "y", n);
}

static bool agrees(const struct bm_type *type, const void *got, const double *expected)
{
    for (int64_t i = 0; i < bm_type_count(type); i++) {
        double value = bm_load_real(got, type->dtype, i);
        if (isnan(expected[i]) ? !isnan(value)
                               : value != expected[i] && !(fabs(value - expected[i]) < 5e-4))
            return false;
    }
    return true;
}

static void finish(struct trial *t)
{
    bm_sweep(t->g);
    for (int id = 0; id < BM_ISA_COUNT; id++) {
        struct bm_isa *isa = bm_copy(t->ctx, &bm_isas[id], sizeof *isa);
        isa->threads = t->seed % 4;
        if (!bm_host_runs(isa))
            continue;
        const struct bm_graph *g = bm_for_cpu(t->ctx, t->g, isa);
        REQUIRE(g);
        struct bm_runs runs = bm_runs_new(t->ctx, g, 1, t->inputs);
        const struct bm_program *program = bm_program_new(t->ctx, g, isa, false);
        for (guint i = 0; t->kernel && i < program->plan->calls->len; i++)
            kernel_calls +=
                strcmp(((const struct bm_call *)program->plan->calls->pdata[i])->kernel->name,
                       t->kernel) == 0;
        bm_machine_run(bm_machine_new(t->ctx, program), (const void *const *)t->inputs,
                       runs.outputs);
        for (int i = 0; i < g->n_outputs; i++)
            if (!agrees(&g->outputs[i].node->type, runs.outputs[i], t->expected[i]))
                bm_error(ctx, NULL, "seed %d, on %s: output %d is wrong", t->seed, isa->name, i);
    }
    g_string_append(ctx->diagnostics, t->ctx->diagnostics->str);
    CU_ASSERT_EQUAL(ctx->errors + t->ctx->errors, 0);
    bm_ctx_free(t->ctx);
}

static struct bm_ints random_list(struct trial *t, int count, struct bm_ints choices)
{
    int64_t *values = BM_NEW(t->ctx, int64_t, (size_t)count);
    for (int i = 0; i < count; i++)
        values[i] = one_of(t, choices);
    return (struct bm_ints){count, values};
}

static struct bm_window random_window(struct trial *t, int rank)
{
    struct bm_ints pads = BM_INTS(0, 1, 1, 2);
    pads.n = (int)one_of(t, BM_INTS(1, 4));
    struct bm_window window;
    window.kernel = random_list(t, rank, rank == 3 ? BM_INTS(1, 2) : BM_INTS(1, 1, 2, 3, 3, 5));
    window.stride = random_list(t, rank, BM_INTS(1, 1, 1, 1, 2, 3));
    window.dilation = random_list(t, rank, BM_INTS(1, 1, 1, 1, 2));
    window.pad_before = random_list(t, rank, pads);
    window.pad_after = random_list(t, rank, pads);
    return window;
}

/* Images that the window fits. With few channels they may be large enough to have several bands. */
static struct bm_type random_images(struct trial *t, const struct bm_window *window,
                                    int64_t channels)
{
    int rank = window->kernel.n;
    int64_t spare = (channels > 8 ? BM_INTS(0, 20, 8, 2) : BM_INTS(0, 600, 30, 6)).v[rank];
    struct bm_type type = {
        .dtype = BM_F32, .rank = rank + 2, .dim = {between(t, 1, rank ? 3 : 20)}};
    for (int i = 0; i < rank; i++) {
        int64_t least =
            bm_window_span(window, i) - window->pad_before.v[i] - window->pad_after.v[i];
        type.dim[i + 1] = MAX(least, 1) + between(t, 0, spare);
    }
    type.dim[rank + 1] = channels;
    return type;
}

/* The pixel of x that one tap of one pixel of y reads, or -1 for padding. */
static int64_t source(const struct bm_window *window, const struct bm_type *x,
                      const struct bm_type *y, int64_t pixel, int64_t tap)
{
    int64_t result = 0;
    int64_t step = 1;
    for (int i = window->kernel.n - 1; i >= 0; i--) {
        int64_t at = pixel % y->dim[i + 1] * window->stride.v[i] - window->pad_before.v[i] +
                     tap % window->kernel.v[i] * window->dilation.v[i];
        if (at < 0 || at >= x->dim[i + 1])
            return -1;
        result += at * step;
        step *= x->dim[i + 1];
        pixel /= y->dim[i + 1];
        tap /= window->kernel.v[i];
    }
    return result + pixel * step;
}

struct conv_case {
    struct operand x, weight, bias, dy;
    struct bm_node *node;
    double *y, *dx, *dweight, *dbias;
};

static void naive_conv(const struct conv_case *c)
{
    const struct bm_conv *conv = c->node->attrs;
    const struct bm_type *y = &c->node->type;
    int64_t filters = y->dim[y->rank - 1];
    int64_t channels = c->weight.node->type.dim[y->rank - 2];
    for (int64_t out = 0; out < bm_type_count(y); out++) {
        int64_t f = out % filters;
        int64_t group = f / (filters / conv->groups);
        c->y[out] = c->bias.values[f];
        c->dbias[f] += c->dy.values[out];
        for (int64_t tap = 0; tap < bm_ints_product(conv->window.kernel); tap++) {
            int64_t pixel = source(&conv->window, &c->x.node->type, y, out / filters, tap);
            for (int64_t k = 0; pixel >= 0 && k < channels; k++) {
                int64_t in = (pixel * conv->groups + group) * channels + k;
                int64_t w = (tap * channels + k) * filters + f;
                c->y[out] += (double)c->x.values[in] * c->weight.values[w];
                c->dx[in] += (double)c->dy.values[out] * c->weight.values[w];
                c->dweight[w] += (double)c->dy.values[out] * c->x.values[in];
            }
        }
    }
}

/* `channels` and `filters` are those of one group. */
static struct conv_case conv_case(struct trial *t, struct bm_conv conv, int64_t channels,
                                  int64_t filters, bool constant)
{
    int rank = conv.window.kernel.n;
    struct bm_type weight = {.dtype = BM_F32, .rank = rank + 2};
    for (int i = 0; i < rank; i++)
        weight.dim[i] = conv.window.kernel.v[i];
    weight.dim[rank] = channels;
    weight.dim[rank + 1] = filters * conv.groups;

    struct conv_case c = {
        .x = random_operand(t, random_images(t, &conv.window, channels * conv.groups), false)};
    c.weight = random_operand(t, weight, constant);
    c.bias = random_operand(t, BM_TYPE(BM_F32, filters * conv.groups), constant);
    c.node = BM_ADD(t->g, &bm_op_fconv, &conv, c.x.node, c.weight.node, c.bias.node);
    c.dy = random_operand(t, c.node->type, false);
    c.y = room_for(t, c.node);
    c.dx = room_for(t, c.x.node);
    c.dweight = room_for(t, c.weight.node);
    c.dbias = room_for(t, c.bias.node);
    naive_conv(&c);
    return c;
}

static struct conv_case random_conv(struct trial *t)
{
    int rank = (int)one_of(t, BM_INTS(0, 1, 2, 2, 2, 3));
    bool depthwise = between(t, 0, 5) == 0;
    struct bm_conv conv = {.window = random_window(t, rank)};
    conv.groups = one_of(t, depthwise ? BM_INTS(3, 8, 17, 32) : BM_INTS(1, 1, 1, 1, 2));
    int64_t channels = depthwise ? 1 : one_of(t, BM_INTS(1, 1, 2, 3, 9, 16));
    int64_t filters = depthwise
                          ? 1
                          : one_of(t, channels > 8 || rank == 0 ? BM_INTS(1, 7, 16, 30, 40, 64, 130)
                                                                : BM_INTS(1, 2, 4, 6, 8, 17));
    return conv_case(t, conv, channels, filters, between(t, 0, 1));
}

TEST(convs_and_their_gradients_match_naive_loops)
{
    for (int seed = 0; seed < 300; seed++) {
        struct trial t = start(seed);
        struct conv_case c = random_conv(&t);
        expect(&t, c.node, c.y);
        expect(&t, bm_op_fconv.grad(t.g, c.node, c.dy.node, 0), c.dx);
        expect(&t, bm_op_fconv.grad(t.g, c.node, c.dy.node, 1), c.dweight);
        expect(&t, bm_op_fconv.grad(t.g, c.node, c.dy.node, 2), c.dbias);
        finish(&t);
    }
}

/* The pool n of x. If `dy` is given, its gradient is added to dx. */
static double *naive_pool(const struct trial *t, const struct bm_node *n, const double *x,
                          double lowest, const float *dy, double *dx)
{
    const struct bm_window *window = n->attrs;
    bool mean = n->op == &bm_op_pool_mean;
    int64_t channels = n->type.dim[n->type.rank - 1];
    int64_t taps = bm_ints_product(window->kernel);
    double *y = room_for(t, n);
    for (int64_t out = 0; out < bm_type_count(&n->type); out++) {
        int64_t best = -1;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t pixel = source(window, &n->in[0]->type, &n->type, out / channels, tap);
            int64_t in = pixel * channels + out % channels;
            if (pixel < 0)
                continue;
            y[out] += x[in] / (double)taps;
            if (mean && dy)
                dx[in] += dy[out] / (double)taps;
            if (best < 0 || x[in] > x[best])
                best = in;
        }
        if (!mean)
            y[out] = best < 0 ? lowest : x[best];
        if (!mean && dy && best >= 0)
            dx[best] += dy[out];
    }
    return y;
}

/* Follows a layer with clipping and a pool, and sometimes first a residual. */
static void check_ending(struct trial *t, const struct conv_case *c, struct bm_window pool)
{
    struct bm_node *y = c->node;
    bool residual = between(t, 0, 2) == 0;
    if (residual) /* computed, so that the layer may overwrite it */
        y = bm_binary(t->g, &bm_op_add, y, bm_unary(t->g, &bm_op_neg, c->dy.node));
    y = bm_binary_scalar(t->g, &bm_op_min, bm_unary(t->g, &bm_op_relu, y), 4);
    for (int64_t i = 0; i < bm_type_count(&y->type); i++)
        c->y[i] = fmin(fmax(c->y[i] - (residual ? c->dy.values[i] : 0), 0), 4);
    int64_t kernel[BM_MAX_SPATIAL];
    for (int i = 0; i < pool.kernel.n; i++)
        kernel[i] = MIN(pool.kernel.v[i], y->type.dim[i + 1]);
    pool.kernel.v = kernel;
    y = BM_ADD(t->g, &bm_op_pool_max, &pool, y);
    expect(t, y, naive_pool(t, y, c->y, -INFINITY, NULL, NULL));
    finish(t);
}

TEST(fused_endings_match_naive_loops)
{
    for (int seed = 1000; seed < 1200; seed++) {
        struct trial t = start(seed);
        struct conv_case c = random_conv(&t);
        int rank = c.node->type.rank - 2;
        struct bm_window pool = {.kernel = random_list(&t, rank, BM_INTS(1, 2, 3))};
        pool.stride = random_list(&t, rank, BM_INTS(2, 3, 3));
        check_ending(&t, &c, pool);
    }
}

TEST(winograd_matches_naive_loops)
{
    enum { TRIALS = 120 };
    kernel_calls = 0;
    for (int seed = 0; seed < TRIALS; seed++) {
        struct trial t = start(seed);
        int rank = seed % 5 ? 2 : 1;
        struct bm_conv conv = {.groups = one_of(&t, BM_INTS(1, 1, 1, 2))};
        conv.window.kernel = random_list(
            &t, rank, rank == 1 ? BM_INTS(3, 5, 9, 14) : BM_INTS(1, 2, 3, 3, 3, 3, 4, 5, 5, 7, 9));
        conv.window.stride = random_list(&t, rank, BM_INTS(1, 1, 1, 1, 2));
        conv.window.dilation = random_list(&t, rank, BM_INTS(1, 1, 1, 1, 1, 2));
        conv.window.pad_before = random_list(&t, rank, BM_INTS(0, 1, 2));
        conv.window.pad_after = random_list(&t, rank, BM_INTS(0, 1, 2));
        struct conv_case c = conv_case(&t, conv, one_of(&t, BM_INTS(13, 16, 24)),
                                       one_of(&t, BM_INTS(7, 16, 35, 64)), true);
        struct bm_ints side = random_list(&t, rank, BM_INTS(1, 1, 2));
        t.kernel = "bm_k_winograd";
        check_ending(&t, &c, (struct bm_window){.kernel = side, .stride = side});
    }
    CU_ASSERT(kernel_calls > TRIALS / 4 || bm_host_isa()->id == BM_ISA_PORTABLE);
}

TEST(depthwise_rows_match_naive_loops)
{
    enum { TRIALS = 60 };
    kernel_calls = 0;
    for (int seed = 0; seed < TRIALS; seed++) {
        struct trial t = start(seed);
        int rank = seed % 3 ? 2 : 1;
        struct bm_conv conv = {random_window(&t, rank), one_of(&t, BM_INTS(4, 8, 16, 21))};
        conv.window.kernel = random_list(&t, rank, BM_INTS(3, 5, 7));
        struct conv_case c = conv_case(&t, conv, 1, 1, seed % 2);
        struct bm_ints ones = bm_ints_filled(t.ctx, rank, 1);
        t.kernel = "bm_k_depthwise_rows";
        check_ending(&t, &c, (struct bm_window){.kernel = ones, .stride = ones});
    }
    CU_ASSERT(kernel_calls > TRIALS / 4);
}

/* A layer with random constants, and its naive result, on the node x that holds `values`. Every
 * filter from `live` on has no weights to speak of. */
static struct operand naive_layer(struct trial *t, struct operand x, struct bm_conv conv,
                                  int64_t filters, int64_t live)
{
    int rank = conv.window.kernel.n;
    struct bm_type type = {.dtype = BM_F32, .rank = rank + 2};
    for (int i = 0; i < rank; i++)
        type.dim[i] = conv.window.kernel.v[i];
    type.dim[rank] = bm_last_dim(x.node) / conv.groups;
    type.dim[rank + 1] = filters;
    struct conv_case c = {.x = x,
                          .weight = random_operand(t, type, true),
                          .bias = random_operand(t, BM_TYPE(BM_F32, filters), true)};
    for (int64_t i = 0; i < bm_type_count(&type); i++)
        ((float *)c.weight.values)[i] *= i % filters < live ? 0.25F : 1e-30F;
    c.node = BM_ADD(t->g, &bm_op_fconv, &conv, x.node, c.weight.node, c.bias.node);
    c.dy = random_operand(t, c.node->type, true);
    c.y = room_for(t, c.node);
    c.dx = room_for(t, x.node);
    c.dweight = room_for(t, c.weight.node);
    c.dbias = room_for(t, c.bias.node);
    naive_conv(&c);
    float *y = BM_NEW(t->ctx, float, (size_t)bm_type_count(&c.node->type));
    for (int64_t i = 0; i < bm_type_count(&c.node->type); i++)
        y[i] = (float)fmax(c.y[i], 0);
    return (struct operand){bm_unary(t->g, &bm_op_relu, c.node), y};
}

static void expect_operand(struct trial *t, struct operand y)
{
    double *values = room_for(t, y.node);
    for (int64_t i = 0; i < bm_type_count(&y.node->type); i++)
        values[i] = y.values[i];
    expect(t, y.node, values);
}

TEST(rows_that_skip_zeros_match_naive_loops)
{
    for (int seed = 0; seed < 40; seed++) {
        struct trial t = start(seed);
        struct operand x = random_operand(&t, BM_TYPE(BM_F32, 1, between(&t, 1, 40)), false);
        for (int i = 0; i < 2; i++) {
            int64_t filters = between(&t, 1, seed < 4 ? 900 : 270);
            x = naive_layer(&t, x, (struct bm_conv){.groups = 1}, filters, filters);
        }
        expect_operand(&t, x);
        finish(&t);
    }
}

static struct bm_conv square_conv(struct trial *t, int64_t side, int64_t pad, int64_t groups)
{
    struct bm_ints ones = bm_ints_filled(t->ctx, 2, 1), pads = bm_ints_filled(t->ctx, 2, pad);
    return (struct bm_conv){{bm_ints_filled(t->ctx, 2, side), ones, ones, pads, pads}, groups};
}

TEST(constant_channels_are_dropped)
{
    for (int seed = 0; seed < 16; seed++) {
        struct trial t = start(seed);
        struct operand x = random_operand(&t, BM_TYPE(BM_F32, 2, 6, 5, 3), false);
        x = naive_layer(&t, x, square_conv(&t, 1, 0, 1), 96, seed / 8 * 5);
        if (seed & 1)
            x = naive_layer(&t, x, square_conv(&t, 3, seed / 2 % 2, 96), 96, 96);
        expect_operand(&t, naive_layer(&t, x, square_conv(&t, 2, seed / 4 % 2, 1), 16, 16));
        const struct bm_graph *g = bm_for_cpu(t.ctx, t.g, &bm_isas[BM_ISA_PORTABLE]);
        REQUIRE(g);
        BM_FOR_NODES (n, g)
            CU_ASSERT(n->type.rank == 0 || bm_last_dim(n) < 96);
        finish(&t);
    }
}

/* The elements of x, with its channels first. */
static const float *planes_of(struct trial *t, struct operand x)
{
    const struct bm_type *type = &x.node->type;
    int64_t channels = bm_last_dim(x.node), pixels = bm_type_span(type, 1, type->rank - 1);
    float *planes = BM_NEW(t->ctx, float, (size_t)bm_type_count(type));
    for (int64_t i = 0; i < bm_type_count(type); i++)
        planes[(i / channels / pixels * channels + i % channels) * pixels + i / channels % pixels] =
            x.values[i];
    return planes;
}

static void expect_between_transposes(struct trial *t, struct bm_conv conv, struct bm_type type)
{
    struct operand x = random_operand(t, type, true);
    t->inputs[0] = (void *)planes_of(t, x);
    x.node = bm_channels_last(t->g, bm_add_input(t->g, "x", bm_channels_first(t->g, x.node)->type));
    int64_t filters = one_of(t, BM_INTS(3, 8, 21));
    struct operand y = naive_layer(t, x, conv, filters, filters);
    expect_operand(t, (struct operand){bm_channels_first(t->g, y.node), planes_of(t, y)});
}

TEST(layers_between_transposes_match_naive_loops)
{
    for (int seed = 0; seed < 90; seed++) {
        struct trial t = start(seed);
        struct bm_conv conv = square_conv(&t, 1, 0, 1);
        if (seed % 3)
            conv.window = random_window(&t, 2);
        struct bm_type type = random_images(&t, &conv.window, one_of(&t, BM_INTS(2, 3, 3, 7, 19)));
        expect_between_transposes(&t, conv, type);
        finish(&t);
    }
}

/* Some take several bands, and some have padding wider than their window. */
TEST(pictures_filtered_into_planes_match_naive_loops)
{
    for (int seed = 0; seed < 40; seed++) {
        struct trial t = start(seed);
        struct bm_conv conv = square_conv(&t, 1, 0, 1);
        conv.window.kernel = random_list(&t, 2, BM_INTS(1, 2, 3, 5));
        conv.window.pad_before = random_list(&t, 2, BM_INTS(0, 1, 2, 18));
        conv.window.pad_after = random_list(&t, 2, BM_INTS(0, 1, 2, 18));
        expect_between_transposes(&t, conv,
                                  BM_TYPE(BM_F32, between(&t, 1, 2), between(&t, 5, 16),
                                          between(&t, 5, 70), between(&t, 1, 3)));
        finish(&t);
    }
}

TEST(short_rows_meet_their_constants)
{
    for (int seed = 0; seed < 20; seed++) {
        struct trial t = start(seed);
        int64_t length = between(&t, 2, 20);
        struct operand x =
            random_operand(&t, BM_TYPE(BM_F32, 6, between(&t, 1, 40), length), false);
        struct operand row = random_operand(&t, BM_TYPE(BM_F32, 1, 1, length), true);
        double *y = room_for(&t, x.node);
        for (int64_t i = 0; i < bm_type_count(&x.node->type); i++)
            y[i] = ((double)x.values[i] - row.values[i % length]) * (seed % 2 ? 1 : -1);
        struct bm_node *both[] = {row.node, x.node};
        expect(&t, bm_binary(t.g, &bm_op_sub, both[seed % 2], both[1 - seed % 2]), y);
        finish(&t);
    }
}

TEST(whole_numbers_keep_exact_sums)
{
    struct trial t = start(0);
    struct conv_case c = conv_case(&t, square_conv(&t, 3, 9, 1), 16, 16, true);
    const struct operand *operands[] = {&c.x, &c.weight, &c.bias};
    for (size_t k = 0; k < G_N_ELEMENTS(operands); k++)
        for (int64_t i = 0; i < bm_type_count(&operands[k]->node->type); i++)
            ((float *)operands[k]->values)[i] = (float)between(&t, -1, 1);
    naive_conv(&c);
    for (int64_t i = 0; i < bm_type_count(&c.node->type); i++)
        c.y[i] = (c.y[i] > 0) - (c.y[i] < 0);
    expect(&t, bm_unary(t.g, &bm_op_sign, c.node), c.y);
    finish(&t);
}

TEST(a_nan_wins_max_pooling_from_any_place)
{
    for (int seed = 0; seed < 8; seed++) {
        struct trial t = start(seed);
        struct operand x = random_operand(&t, BM_TYPE(BM_F32, 1, 2, 2, 1), false);
        ((float *)x.values)[seed % 4] = NAN;
        if (seed >= 4)
            x = naive_layer(&t, x, square_conv(&t, 1, 0, 1), 1, 1);
        struct bm_window pool = {.kernel = BM_INTS(2, 2), .stride = BM_INTS(2, 2)};
        expect(&t, BM_ADD(t.g, &bm_op_pool_max, &pool, x.node), (const double[]){NAN});
        finish(&t);
    }
}

TEST(pools_and_their_gradients_match_naive_loops)
{
    for (int seed = 0; seed < 150; seed++) {
        struct trial t = start(seed);
        struct bm_window window = random_window(&t, (int)between(&t, 1, 3));
        struct bm_type type = random_images(&t, &window, one_of(&t, BM_INTS(1, 7, 9, 16, 35)));
        type.dtype =
            (enum bm_dtype)one_of(&t, BM_INTS(BM_F32, BM_F32, BM_F32, BM_U8, BM_I8, BM_I16));
        double lowest = type.dtype == BM_F32   ? -INFINITY
                        : type.dtype == BM_I16 ? INT16_MIN
                        : type.dtype == BM_I8  ? INT8_MIN
                                               : 0;
        struct bm_node *x = bm_add_input(t.g, "x", type);
        double *values = room_for(&t, x);
        t.inputs[0] = bm_alloc(t.ctx, bm_type_bytes(&type), 1);
        for (int64_t i = 0; i < bm_type_count(&type); i++) { /* few values, so that maxima tie */
            bm_store_real(t.inputs[0], type.dtype, i, 50.0 * (double)between(&t, -3, 3));
            values[i] = bm_load_real(t.inputs[0], type.dtype, i);
        }
        const struct bm_op *op =
            type.dtype == BM_F32 && seed % 2 ? &bm_op_pool_mean : &bm_op_pool_max;
        struct bm_node *y = BM_ADD(t.g, op, &window, x);
        struct operand dy =
            type.dtype == BM_F32 ? random_operand(&t, y->type, false) : (struct operand){0};
        double *dx = room_for(&t, x);
        expect(&t, y, naive_pool(&t, y, values, lowest, dy.values, dx));
        if (dy.node)
            expect(&t, op->grad(t.g, y, dy.node, 0), dx);
        finish(&t);
    }
}

TEST(matmul_and_its_gradients_match_naive_loops)
{
    for (int seed = 0; seed < 60; seed++) {
        struct trial t = start(seed);
        int64_t batch = between(&t, 1, 3);
        int64_t rows = one_of(&t, BM_INTS(1, 4, 6, 9, 24));
        int64_t depth = between(&t, 0, 9);
        int64_t columns = one_of(&t, BM_INTS(1, 15, 16, 48, 64, 128, 131));
        int64_t a_batch = one_of(&t, BM_INTS(1, batch));
        int64_t b_batch = a_batch < batch ? batch : one_of(&t, BM_INTS(1, batch));
        struct operand a = random_operand(&t, BM_TYPE(BM_F32, a_batch, rows, depth), false);
        struct operand b = random_operand(&t, BM_TYPE(BM_F32, b_batch, depth, columns), seed % 2);
        struct bm_node *n = BM_ADD(t.g, &bm_op_matmul, NULL, a.node, b.node);
        struct operand dy = random_operand(&t, n->type, false);
        double *y = room_for(&t, n);
        double *da = room_for(&t, a.node);
        double *db = room_for(&t, b.node);
        for (int64_t out = 0; out < bm_type_count(&n->type); out++) {
            for (int64_t k = 0; k < depth; k++) {
                int64_t i = out / columns % (a_batch * rows) * depth + k;
                int64_t j = (out / columns / rows % b_batch * depth + k) * columns + out % columns;
                y[out] += (double)a.values[i] * b.values[j];
                da[i] += (double)dy.values[out] * b.values[j];
                db[j] += (double)dy.values[out] * a.values[i];
            }
        }
        expect(&t, n, y);
        expect(&t, bm_op_matmul.grad(t.g, n, dy.node, 0), da);
        expect(&t, bm_op_matmul.grad(t.g, n, dy.node, 1), db);
        finish(&t);
    }
}

TEST(bad_windows_are_refused)
{
    struct bm_graph *g = bm_graph_new(ctx, "bad", bm_evaluate);
    struct bm_node *x = bm_add_input(g, "x", BM_TYPE(BM_F32, 1, 4, 6));
    struct bm_node *weight = bm_const_fill(g, BM_TYPE(BM_F32, 1, 5, 2), 0);
    struct bm_node *bias = bm_const_fill(g, BM_TYPE(BM_F32, 2), 0);
    CU_ASSERT_PTR_NULL(BM_ADD(g, &bm_op_pool_max, &(struct bm_window){.kernel = BM_INTS(5)}, x));
    ASSERT_ERROR("the window spans 5 along spatial axis 0, but the padded input has only 4");
    CU_ASSERT_PTR_NULL(BM_ADD(g, &bm_op_pool_max, &(struct bm_window){.stride = BM_INTS(0)}, x));
    ASSERT_ERROR("'stride' holds 0, but must be from 1");
    CU_ASSERT_PTR_NULL(BM_ADD(g, &bm_op_fconv, NULL, x, weight, bias));
    ASSERT_ERROR("the weight is [1,5,2], but must be [1,6,2]");
    CU_ASSERT_PTR_NULL(BM_ADD(g, &bm_op_fconv, &(struct bm_conv){.groups = 4}, x, weight, bias));
    ASSERT_ERROR("4 groups do not divide 6 channels and 2 filters");
}
