/* The integer primitives, on every instruction set, against loops written from their definitions in
 * ops/integer/integer.h. Shapes, formats and weights are random. */
#include "base/random.h"
#include "exec/program.h"
#include "ops/integer/binary.h"
#include "ops/integer/elementwise.h"
#include "ops/move/move.h"
#include "passes/pipeline.h"
#include "tests/unit/unit.h"

static struct bm_random rng;

/* A node, and what it should compute. */
struct value {
    struct bm_node *node;
    int64_t *words;
};

static struct {
    struct bm_graph *g;
    const void *inputs[4];
    bool overflow;
} trial;

static int64_t pick(int64_t min, int64_t max)
{
    return min + (int64_t)(bm_random_bits(&rng) % (uint64_t)(max - min + 1));
}

static bool one_in(int n)
{
    return pick(1, n) == 1;
}

static void start_trial(int seed)
{
    rng.state = (uint64_t)seed;
    trial.g = bm_graph_new(ctx, "trial", bm_evaluate);
    trial.overflow = false;
}

static int64_t count_of(const struct bm_node *n)
{
    return bm_type_count(&n->type);
}

static int64_t at(const struct bm_node *constant, int64_t i)
{
    return bm_load_int(constant->data, constant->type.dtype, i);
}

static struct bm_word random_word(int64_t most_bits)
{
    struct bm_word word = {one_in(2) ? MIN(8, most_bits) : pick(1, most_bits), one_in(2), 0.5F, 0};
    word.zero = one_in(2) ? 0 : pick(bm_word_min(&word), bm_word_max(&word));
    return word;
}

static struct bm_result random_result(int64_t most_bits)
{
    struct bm_result result = {.word = random_word(most_bits)};
    result.min = one_in(2) ? INT64_MIN : result.word.zero;
    result.max = one_in(2) ? INT64_MAX : pick(result.word.zero, bm_word_max(&result.word));
    return result;
}

static struct bm_node *random_const(struct bm_type type, int64_t min, int64_t max)
{
    void *data = bm_alloc(ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 0; i < bm_type_count(&type); i++)
        bm_store_int(data, type.dtype, i, one_in(8) ? (one_in(2) ? min : max) : pick(min, max));
    return bm_const(trial.g, type, data);
}

static struct bm_node *rising_const(struct bm_type type, int64_t top)
{
    void *data = bm_alloc(ctx, bm_type_bytes(&type), 1);
    for (int64_t i = 1, last = 0; i < type.dim[0]; i++) {
        last += pick(0, 2 * top / type.dim[0] + 1);
        bm_store_int(data, type.dtype, i, MIN(last, top));
    }
    return bm_const(trial.g, type, data);
}

static struct value new_value(struct bm_node *n)
{
    if (!n)
        g_error("%s", ctx->diagnostics->str);
    return (struct value){n, BM_NEW(ctx, int64_t, (size_t)count_of(n))};
}

static struct value random_input(struct bm_type type, int64_t most_bits)
{
    type.word = random_word(most_bits);
    type.dtype = bm_word_dtype(&type.word);
    struct bm_node *data = random_const(type, bm_word_min(&type.word), bm_word_max(&type.word));
    trial.inputs[trial.g->n_inputs] = data->data;
    struct value x = new_value(bm_add_input(trial.g, "x", type));
    for (int64_t i = 0; i < count_of(data); i++)
        x.words[i] = at(data, i);
    return x;
}

static int64_t to_word(const struct bm_result *result, int64_t sum, int64_t shift)
{
    int64_t unit = INT64_C(1) << llabs(shift);
    int64_t rest = (sum % unit + unit) % unit;
    int64_t v = shift > 0 ? (sum - rest) / unit : sum * unit;
    if (shift > 0 && 2 * rest >= unit)
        v += 2 * rest > unit || !result->ties_to_even || v % 2 != 0;
    v = CLAMP(v + result->word.zero, result->min, result->max);
    int64_t word = CLAMP(v, bm_word_min(&result->word), bm_word_max(&result->word));
    trial.overflow |= word != v;
    return word;
}

static bool runs_right(const struct bm_graph *g, const struct bm_isa *isa, bool watch,
                       struct value y)
{
    void *output = bm_alloc(ctx, bm_type_bytes(&y.node->type), 1);
    struct bm_machine *machine = bm_machine_new(ctx, bm_program_new(ctx, g, isa, watch));
    bool right = bm_machine_run(machine, trial.inputs, &output) == (watch && trial.overflow);
    for (int64_t i = 0; i < count_of(y.node); i++)
        right &= bm_load_int(output, y.node->type.dtype, i) == y.words[i];
    return right;
}

static void check(struct value y, int seed)
{
    bm_add_output(trial.g, "y", y.node);
    bm_sweep(trial.g);
    for (const struct bm_isa *isa = bm_isas; isa < bm_isas + BM_ISA_COUNT; isa++) {
        if (!bm_host_runs(isa))
            continue;
        const struct bm_graph *fitted = bm_for_cpu(ctx, trial.g, isa);
        bool right = fitted && runs_right(trial.g, isa, true, y) &&
                     runs_right(fitted, isa, true, y) && runs_right(fitted, isa, false, y);
        CU_ASSERT(right || bm_error(ctx, NULL, "seed %d is wrong on %s", seed, isa->name));
    }
}

/* From fc to three spatial axes. */
static struct bm_type random_image(void)
{
    static const int axes[] = {0, 0, 1, 2, 2, 2, 2, 3};
    static const int longest[] = {0, 90, 14, 4};
    int n = axes[pick(0, 7)];
    struct bm_type type = {.rank = n + 2, .dim = {n ? pick(1, 2) : pick(1, 3) * pick(1, 5)}};
    for (int i = 1; i <= n; i++)
        type.dim[i] = pick(1, longest[n]);
    type.dim[n + 1] = n ? pick(1, 4) * pick(1, 5) : pick(1, 70);
    return type;
}

static struct bm_window random_window(const struct bm_type *x, bool plain)
{
    int n = x->rank - 2;
    int64_t(*v)[BM_MAX_SPATIAL] = bm_alloc(ctx, 5, sizeof *v);
    for (int i = 0; i < n; i++) {
        v[1][i] = one_in(2) ? 1 : pick(1, 3);
        v[2][i] = plain || one_in(2) ? 1 : pick(1, 3);
        v[3][i] = plain || one_in(3) ? 0 : pick(0, 3);
        v[4][i] = plain || one_in(3) ? 0 : pick(0, 3);
        v[0][i] = pick(1, MIN(3, (x->dim[i + 1] + v[3][i] + v[4][i] - 1) / v[2][i] + 1));
    }
    return (struct bm_window){{n, v[0]}, {n, v[1]}, {n, v[2]}, {n, v[3]}, {n, v[4]}};
}

static int64_t taps_of(const struct bm_window *window)
{
    int64_t taps = 1;
    for (int i = 0; i < window->kernel.n; i++)
        taps *= window->kernel.v[i];
    return taps;
}

/* The pixel of n's input under one tap of the window at one of n's pixels; -1 in the padding. */
static int64_t pixel_under(const struct bm_node *n, int64_t pixel, int64_t tap)
{
    const struct bm_window *w = n->attrs;
    int64_t found = 0;
    int64_t step = 1;
    for (int i = w->kernel.n - 1; i >= 0; i--) {
        int64_t along = pixel % n->type.dim[i + 1] * w->stride.v[i] +
                        tap % w->kernel.v[i] * w->dilation.v[i] - w->pad_before.v[i];
        if (along < 0 || along >= n->in[0]->type.dim[i + 1])
            return -1;
        found += along * step;
        step *= n->in[0]->type.dim[i + 1];
        pixel /= n->type.dim[i + 1];
        tap /= w->kernel.v[i];
    }
    return found + pixel * step;
}

struct layer {
    struct bm_integer_conv attrs;
    int64_t channels, filters, fan_in;
};

static struct layer random_layer(const struct bm_type *x, int64_t result_bits)
{
    struct layer l = {{{random_window(x, false), 1}, random_result(result_bits)},
                      .channels = x->dim[x->rank - 1]};
    int64_t groups = one_in(5) ? l.channels : pick(1, 3);
    l.attrs.conv.groups = groups = l.channels % groups ? 1 : groups;
    l.filters = groups * (groups > 3 ? pick(1, 2) : pick(1, x->rank == 2 ? 130 : 20));
    l.fan_in = taps_of(&l.attrs.conv.window) * l.channels / groups;
    return l;
}

/* x - x.zero, at input i of the neuron that computes element `out` of y. */
static int64_t neuron_input(const struct layer *l, struct value x, struct value y, int64_t out,
                            int64_t i)
{
    int64_t channels = l->channels / l->attrs.conv.groups;
    int64_t group = out % l->filters / (l->filters / l->attrs.conv.groups);
    int64_t pixel = pixel_under(y.node, out / l->filters, i / channels);
    return pixel < 0 ? 0
                     : x.words[pixel * l->channels + group * channels + i % channels] -
                           x.node->type.word.zero;
}

/* Gives each filter's weights one size. */
static void make_binary(struct bm_node *w, int64_t filters)
{
    const struct bm_node *sizes = random_const(BM_TYPE(BM_I8, filters), 1, one_in(2) ? 1 : 127);
    for (int64_t i = 0; i < count_of(w); i++)
        bm_store_int((void *)w->data, w->type.dtype, i,
                     at(sizes, i % filters) * (one_in(2) ? 1 : -1));
}

static struct value qconv_of(const struct layer *l, struct value x, struct bm_node *w,
                             struct bm_node *b, struct bm_node *m, struct bm_node *s)
{
    struct value y = new_value(BM_ADD(trial.g, &bm_op_qconv, &l->attrs, x.node, w, b, m, s));
    const struct bm_interval *sums = bm_layer_sums(ctx, y.node);
    bool bounded = true;
    for (int64_t out = 0; out < count_of(y.node); out++) {
        int64_t f = out % l->filters;
        int64_t sum = at(b, f);
        for (int64_t i = 0; i < l->fan_in; i++)
            sum += neuron_input(l, x, y, out, i) * at(w, i * l->filters + f);
        bounded &= sum >= sums[f].min && sum <= sums[f].max;
        y.words[out] = to_word(&l->attrs.result, sum * at(m, f), at(s, f));
    }
    CU_ASSERT(bounded);
    return y;
}

static struct value with_random_weights(struct layer l, struct value x, bool is_binary)
{
    static const enum bm_dtype types[] = {BM_I8, BM_I8, BM_I8, BM_I16, BM_I32};
    const struct bm_window *window = &l.attrs.conv.window;
    struct bm_type type = {.dtype = types[pick(0, 4)], .rank = x.node->type.rank};
    for (int i = 0; i < window->kernel.n; i++)
        type.dim[i] = window->kernel.v[i];
    type.dim[type.rank - 2] = l.channels / l.attrs.conv.groups;
    type.dim[type.rank - 1] = l.filters;
    int64_t weight_bits = type.dtype == BM_I8 ? 7 : type.dtype == BM_I16 ? pick(8, 15) : 17;
    int64_t sum_bits = x.node->type.word.bits + weight_bits;
    int64_t scale_bits = one_in(2) ? 0 : pick(0, MIN(30, 50 - sum_bits));
    int64_t headroom = pick(-2, 4);
    int64_t shift = MAX(sum_bits + scale_bits + headroom - l.attrs.result.word.bits, 0);
    struct bm_node *w = random_const(type, -(1 << weight_bits), (1 << weight_bits) - 1);
    struct bm_node *b = random_const(BM_TYPE(BM_I64, l.filters), -1000, 1000);
    struct bm_node *m = random_const(BM_TYPE(BM_I32, l.filters), -1, 1 << scale_bits);
    struct bm_node *s = random_const(BM_TYPE(BM_I8, l.filters), shift, shift + 1);
    l.attrs.result.ties_to_even = one_in(2);
    if (is_binary) {
        make_binary(w, l.filters);
        b = random_const(b->type, -3, 3);
        m = random_const(m->type, 1, one_in(2) ? 1 : 5);
        s = random_const(s->type, 0, one_in(2) ? 0 : 2);
        if (one_in(3))
            l.attrs.result = (struct bm_result){BM_STEP_WORD, 0, 1, false};
    }
    return qconv_of(&l, x, w, b, m, s);
}

static struct value random_qconv(struct value x, bool is_binary)
{
    return with_random_weights(random_layer(&x.node->type, 32), x, is_binary);
}

static int64_t branch_value(const struct layer *l, struct value x, struct value y, int64_t out,
                            int64_t branch)
{
    struct bm_node *const *in = y.node->in;
    int64_t length = in[BM_BMCONV_INDEX]->type.dim[3];
    int64_t best = 0;
    for (int64_t i = branch * length; i < (branch + 1) * length; i++) {
        int64_t index = at(in[BM_BMCONV_INDEX], i);
        int64_t input = neuron_input(l, x, y, out, index % l->fan_in);
        int64_t code = at(in[BM_BMCONV_LOG], MAX(index < l->fan_in ? input : -input, 0));
        best = MAX(best, code - at(in[BM_BMCONV_WEIGHT], i));
    }
    return at(in[BM_BMCONV_EXP], MIN(best, count_of(in[BM_BMCONV_EXP]) - 1));
}

static struct value random_bmconv(struct value x, int64_t result_bits)
{
    struct layer l = random_layer(&x.node->type, result_bits);
    int64_t k = pick(1, 4);
    struct bm_type shape = BM_TYPE(BM_I32, l.filters, 2, k, pick(1, 4));
    struct bm_node *index = random_const(shape, 0, pick(1, 2) * l.fan_in - 1);
    shape.dtype = BM_U8;
    struct bm_node *w = random_const(shape, 0, 40);
    for (int64_t i = 0; i < count_of(w); i++)
        if (one_in(3))
            ((uint8_t *)w->data)[i] = BM_DROPPED;
    int64_t bias = one_in(8) ? pick(30000, 34000) : 100;
    int64_t shift = one_in(3) ? pick(-7, 14) : pick(1, 3);
    struct bm_node *b = random_const(BM_TYPE(BM_I32, l.filters), -bias, bias);
    struct bm_node *s = random_const(BM_TYPE(BM_I8, l.filters), shift, shift + 1);
    struct bm_node *log_table = rising_const(BM_TYPE(BM_U8, 256), pick(60, 255));
    struct bm_node *exp_table = rising_const(BM_TYPE(BM_U8, 64 * pick(1, 2)), 255);
    struct value y = new_value(
        BM_ADD(trial.g, &bm_op_bmconv, &l.attrs, x.node, index, w, b, s, log_table, exp_table));
    const struct bm_interval *sums = bm_layer_sums(ctx, y.node);
    bool bounded = true;
    for (int64_t out = 0; out < count_of(y.node); out++) {
        int64_t f = out % l.filters;
        int64_t sum = at(b, f);
        for (int64_t i = 0; i < 2 * k; i++)
            sum += (i < k ? 1 : -1) * branch_value(&l, x, y, out, 2 * k * f + i);
        bounded &= sum >= sums[f].min && sum <= sums[f].max;
        y.words[out] = to_word(&l.attrs.result, sum, at(s, f));
    }
    CU_ASSERT(bounded);
    return y;
}

static struct value perhaps_pool(struct value x)
{
    if (x.node->type.rank == 2 || one_in(2))
        return x;
    struct bm_window window = random_window(&x.node->type, true);
    struct value y = new_value(BM_ADD(trial.g, &bm_op_pool_max, &window, x.node));
    int64_t channels = x.node->type.dim[x.node->type.rank - 1];
    for (int64_t out = 0; out < count_of(y.node); out++) {
        y.words[out] = INT64_MIN;
        for (int64_t tap = 0; tap < taps_of(&window); tap++) {
            int64_t pixel = pixel_under(y.node, out / channels, tap);
            y.words[out] = MAX(y.words[out], x.words[pixel * channels + out % channels]);
        }
    }
    return y;
}

static struct value random_connect(struct value x)
{
    int64_t channels = x.node->type.dim[x.node->type.rank - 1];
    struct bm_connect attrs = {pick(1, 7), pick(-1, 1)};
    while (channels % attrs.groups)
        attrs.groups--;
    int64_t width = channels / attrs.groups;
    struct value y = new_value(BM_ADD(trial.g, &bm_op_connect, &attrs, x.node));
    for (int64_t out = 0; out < count_of(y.node); out++) {
        int64_t m = out % channels / width;
        y.words[out] = y.node->type.word.zero;
        for (int64_t k = 0; k < attrs.groups; k++)
            if (k == m || k == m + attrs.neighbour || attrs.neighbour == 0)
                y.words[out] += x.words[out + (k - m) * width] - x.node->type.word.zero;
    }
    return y;
}

TEST(connect_follows_its_definition)
{
    for (int seed = 0; seed < 100; seed++) {
        start_trial(seed);
        check(random_connect(random_input(random_image(), one_in(2) ? 29 : 8)), seed);
    }
}

/* Some rows are longer than a vector's tally of bits can count. */
TEST(binary_layers_follow_the_definition_of_qconv)
{
    for (int seed = 0; seed < 250; seed++) {
        start_trial(seed);
        struct bm_type type = one_in(10) ? BM_TYPE(BM_U8, 1, pick(990, 2100)) : random_image();
        struct value x = random_input(type, one_in(4) ? 8 : pick(1, 2));
        check(random_qconv(one_in(2) ? x : random_connect(x), true), seed);
    }
}

TEST(binary_layers_fold_batch_norm_either_way)
{
    enum { INPUTS = 40, FILTERS = 64, ROWS = 9 };
    start_trial(1);
    struct value x = random_input(BM_TYPE(BM_U8, ROWS, INPUTS), 2);
    const struct bm_word *word = &x.node->type.word;
    double gain[FILTERS];
    double offset[FILTERS];
    for (int f = 0; f < FILTERS; f++) {
        gain[f] = (double)pick(-3, 3) / 2;
        offset[f] = (double)pick(-8, 8) / 4;
    }
    struct bm_binary_layer layer = {
        {.groups = 1}, random_const(BM_TYPE(BM_I8, INPUTS, FILTERS), -9, 9), gain, offset};
    struct value steps = new_value(bm_binary_steps(trial.g, x.node, &layer));
    const struct bm_node *words = bm_binary_words(trial.g, x.node, &layer);
    REQUIRE(bm_is_binary(steps.node) && bm_is_binary(words));
    for (int out = 0; out < ROWS * FILTERS; out++) {
        int f = out % FILTERS;
        int64_t sum = 0;
        int64_t whole = at(words->in[BM_QCONV_BIAS], f);
        for (int i = 0; i < INPUTS; i++) {
            int64_t input = x.words[out / FILTERS * INPUTS + i] - word->zero;
            sum += at(layer.weight, i * FILTERS + f) >= 0 ? input : -input;
            whole += input * at(words->in[BM_QCONV_WEIGHT], i * FILTERS + f);
        }
        double y = gain[f] * (double)sum * word->scale + offset[f];
        double unit = ldexp(words->type.word.scale, (int)-at(words->in[BM_QCONV_SHIFT], f));
        steps.words[out] = y >= 0;
        CU_ASSERT_DOUBLE_EQUAL((double)whole * unit, y,
                               (double)(llabs(sum) + 1) * 1.5 * word->scale / 250);
    }
    check(steps, 1);
}

TEST(thresholds_are_where_they_were_asked_for)
{
    for (int step = -64; step < 256; step++) {
        float place = (float)step / 255;
        struct bm_word word;
        float below = place == 0 ? -1e-30F : nextafterf(place, -INFINITY);
        if (!bm_threshold_word(place, &word))
            below -= 0x1p-21F * fabsf(place);
        const float x[] = {below, place, -1e30F, 1e30F};
        start_trial(0);
        trial.inputs[0] = x;
        struct value y =
            new_value(bm_threshold(trial.g, bm_add_input(trial.g, "x", BM_TYPE(BM_F32, 4)), place));
        y.words[1] = y.words[3] = 1;
        check(y, step);
    }
    CU_ASSERT(bm_threshold_word(0.5F, &(struct bm_word){0}));
}

TEST(qconv_follows_its_definition)
{
    for (int seed = 0; seed < 250; seed++) {
        start_trial(seed);
        check(perhaps_pool(random_qconv(random_input(random_image(), one_in(3) ? 24 : 8), false)),
              seed);
    }
}

/* The sizes and formats of real networks, which the fastest kernels need. */
static struct value typical_qconv(struct value x, bool is_depthwise)
{
    int64_t channels = bm_last_dim(x.node);
    int64_t(*v)[2] = bm_alloc(ctx, 5, sizeof *v);
    for (int i = 0; i < 2; i++) {
        v[0][i] = one_in(2) ? 3 : pick(1, 7);
        v[1][i] = one_in(4) ? 2 : 1;
        v[2][i] = 1;
        v[3][i] = v[4][i] = v[0][i] / 2;
    }
    struct layer l = {
        {{{{2, v[0]}, {2, v[1]}, {2, v[2]}, {2, v[3]}, {2, v[4]}}, is_depthwise ? channels : 1},
         random_result(8)},
        channels,
        is_depthwise ? channels : pick(1, 2) * pick(1, 32),
        v[0][0] * v[0][1] * (is_depthwise ? 1 : channels)};
    int64_t bits = one_in(4) ? 0 : 24;
    int64_t shift = bits + 16 - l.attrs.result.word.bits + pick(-2, 3);
    int64_t largest = one_in(2) ? 127 : pick(60, 80); /* some steps of which can pair */
    l.attrs.result.ties_to_even = one_in(2);
    return qconv_of(
        &l, x,
        random_const(BM_TYPE(BM_I8, v[0][0], v[0][1], is_depthwise ? 1 : channels, l.filters),
                     -largest - pick(0, 1), largest),
        random_const(BM_TYPE(BM_I64, l.filters), -9999, 9999),
        random_const(BM_TYPE(BM_I32, l.filters), bits ? (1 << 23) + 1 : 1,
                     bits ? (1 << 24) - 1 : 1),
        random_const(BM_TYPE(BM_I8, l.filters), shift, shift + 1));
}

TEST(qconv_follows_its_definition_in_typical_layers)
{
    for (int seed = 0; seed < 120; seed++) {
        start_trial(seed);
        bool is_depthwise = one_in(2);
        struct bm_type type =
            BM_TYPE(BM_U8, pick(1, 2), pick(1, is_depthwise ? 40 : 8), pick(1, 12), pick(1, 24));
        check(typical_qconv(random_input(type, 8), is_depthwise), seed);
    }
}

/* The count of filters decides the tiles' width, and whether the last block is a thin one. */
TEST(qconv_follows_its_definition_for_every_count_of_filters)
{
    for (int filters = 1; filters <= 240; filters++) {
        start_trial(filters);
        struct value x = random_input(BM_TYPE(BM_U8, 1, pick(3, 5), pick(4, 7), pick(2, 6)), 8);
        struct layer l = random_layer(&x.node->type, one_in(3) ? 32 : 8);
        l.filters = l.attrs.conv.groups * filters;
        check(with_random_weights(l, x, false), filters);
    }
}

/* Four products of 64 and -128 just fit 16 bits. */
TEST(qconv_is_exact_where_short_sums_nearly_wrap)
{
    for (int seed = 0; seed < 24; seed++) {
        start_trial(seed);
        struct value x = random_input(BM_TYPE(BM_U8, pick(8, 13), pick(64, 90)), 8);
        x.node->type.word = (struct bm_word){8, x.node->type.word.is_signed, 1, 0};
        for (int64_t i = 0; i < count_of(x.node); i++) {
            x.words[i] = (seed & 1 ? bm_word_max : bm_word_min)(&x.node->type.word);
            bm_store_int((void *)trial.inputs[0], x.node->type.dtype, i, x.words[i]);
        }
        struct layer l = {{{.groups = 1}, {{32, true, 1, 0}, INT64_MIN, INT64_MAX, false}},
                          bm_last_dim(x.node),
                          pick(5, 40),
                          bm_last_dim(x.node)};
        struct bm_node *w = random_const(BM_TYPE(BM_I8, l.fan_in, l.filters), 0, 0);
        for (int64_t i = 0; i < count_of(w); i++)
            bm_store_int((void *)w->data, BM_I8, i, (64 + one_in(100)) * (seed & 2 ? -1 : 1));
        check(qconv_of(&l, x, w, random_const(BM_TYPE(BM_I64, l.filters), 0, 0),
                       random_const(BM_TYPE(BM_I32, l.filters), 1, 1),
                       random_const(BM_TYPE(BM_I8, l.filters), 0, 0)),
              seed);
    }
}

/* A tie with an odd multiplier has the value multiplier / 2, which here is just within the word. */
TEST(qconv_finds_the_rare_ties_of_a_large_multiplier)
{
    for (int multiplier = 501; multiplier < 520; multiplier += 2) {
        start_trial(multiplier);
        struct value x = random_input(BM_TYPE(BM_U8, 8, 1), 8);
        struct layer l = {{{.groups = 1}, {{8, false, 1, 0}, INT64_MIN, INT64_MAX, true}}, 1, 1, 1};
        check(qconv_of(&l, x, random_const(BM_TYPE(BM_I8, 1, 1), 0, 0),
                       random_const(BM_TYPE(BM_I64, 1), 1 << 15, 1 << 15),
                       random_const(BM_TYPE(BM_I32, 1), multiplier, multiplier),
                       random_const(BM_TYPE(BM_I8, 1), 16, 16)),
              multiplier);
    }
}

TEST(transposes_of_bytes_move_every_word)
{
    for (int seed = 0; seed < 150; seed++) {
        start_trial(seed);
        int64_t rows = pick(1, one_in(2) ? 18 : 140);
        int64_t columns = pick(1, one_in(2) ? 18 : 140);
        struct value x = random_input(BM_TYPE(BM_U8, pick(1, 2), rows, columns), 8);
        struct value y = new_value(bm_transpose(trial.g, x.node, BM_INTS(0, 2, 1)));
        for (int64_t i = 0; i < count_of(x.node); i++)
            y.words[i - i % (rows * columns) + i % columns * rows + i / columns % rows] =
                x.words[i];
        check(y, seed);
    }
}

TEST(bmconv_follows_its_definition_alone_and_in_chains)
{
    for (int seed = 0; seed < 300; seed++) {
        start_trial(seed);
        struct value x = random_input(random_image(), 8);
        if (one_in(2))
            x = perhaps_pool(random_bmconv(x, 8));
        check(perhaps_pool(random_bmconv(x, one_in(5) ? 32 : 8)), seed);
    }
}

/* The element of x that broadcasts to element i of `shape`. */
static int64_t broadcast_word(struct value x, const struct bm_type *shape, int64_t i)
{
    const struct bm_type *own = &x.node->type;
    int64_t index = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        index = index * own->dim[axis] +
                i / bm_type_span(shape, axis + 1, shape->rank) % shape->dim[axis] % own->dim[axis];
    return x.words[index];
}

static struct value rescale_of(const struct bm_rescale *a, const struct value *x)
{
    struct bm_node *in[3];
    for (int i = 0; i < a->multiplier.n; i++)
        in[i] = x[i].node;
    struct value y = new_value(bm_add(trial.g, &bm_op_rescale, a, a->multiplier.n, in));
    for (int64_t out = 0; out < count_of(y.node); out++) {
        int64_t sum = 0;
        for (int i = 0; i < a->multiplier.n; i++)
            sum += (broadcast_word(x[i], &y.node->type, out) - in[i]->type.word.zero) *
                   a->multiplier.v[i];
        y.words[out] = to_word(&a->result, sum, a->shift);
    }
    return y;
}

static struct value random_byte_sum(int count, const struct value *x)
{
    struct bm_rescale a = {
        random_result(8), {count, (int64_t[]){pick(-1, 8), pick(1, 4)}}, pick(0, 4)};
    if (one_in(2)) {
        a.result.min = MAX(a.result.min, bm_word_min(&a.result.word));
        a.result.max = MIN(a.result.max, bm_word_max(&a.result.word));
    }
    return rescale_of(&a, x);
}

/* Some images take several bands. */
TEST(bmconv_follows_its_definition_around_sums_and_changes_of_format)
{
    for (int seed = 0; seed < 120; seed++) {
        start_trial(seed);
        struct value x[2] = {
            random_input(seed % 20 ? random_image() : BM_TYPE(BM_U8, 1, 37, 45, 48), 8)};
        x[0] = random_bmconv(x[0], 8);
        x[1] = random_byte_sum(1, x);
        struct value sum = perhaps_pool(random_byte_sum(2, x));
        check(random_bmconv(random_byte_sum(1, &sum), 8), seed);
    }
}

TEST(rescale_follows_its_definition)
{
    for (int seed = 0; seed < 300; seed++) {
        start_trial(seed);
        struct bm_type shape = BM_TYPE(BM_U8, pick(1, 3), pick(1, 3), pick(1, 70));
        int count = (int)pick(1, 3);
        int64_t bits = pick(0, one_in(2) ? 6 : 20);
        struct value x[3];
        int64_t multiplier[3];
        for (int i = 0; i < count; i++) {
            struct bm_type own = shape;
            for (int axis = 0; axis < own.rank; axis++)
                own.dim[axis] = one_in(5) ? 1 : own.dim[axis];
            x[i] = random_input(own, one_in(3) ? 32 : 8);
            multiplier[i] = pick(-(1 << bits), 1 << bits);
        }
        struct bm_rescale a = {
            random_result(one_in(2) ? 8 : 32), {count, multiplier}, bits + pick(-4, 3)};
        a.result.ties_to_even = one_in(2);
        check(rescale_of(&a, x), seed);
    }
}

TEST(qmul_follows_its_definition)
{
    for (int seed = 0; seed < 150; seed++) {
        start_trial(seed);
        struct bm_type shape = BM_TYPE(BM_U8, pick(1, 3), pick(1, 3), pick(1, 40));
        struct value a = random_input(shape, one_in(3) ? 32 : 8);
        shape.dim[pick(0, 2)] = 1;
        struct value b = random_input(shape, one_in(3) ? 28 : 8);
        const struct bm_word *aw = &a.node->type.word;
        const struct bm_word *bw = &b.node->type.word;
        struct bm_shifted attrs = {random_result(32), pick(0, aw->bits + bw->bits)};
        struct value y = new_value(BM_ADD(trial.g, &bm_op_qmul, &attrs, a.node, b.node));
        for (int64_t out = 0; out < count_of(y.node); out++) {
            int64_t other = broadcast_word(b, &y.node->type, out) - bw->zero;
            y.words[out] = to_word(&attrs.result, (a.words[out] - aw->zero) * other, attrs.shift);
        }
        check(y, seed);
    }
}

TEST(qtable_follows_its_definition)
{
    for (int seed = 0; seed < 150; seed++) {
        start_trial(seed);
        struct value x = random_input(BM_TYPE(BM_U8, pick(1, 90)), 32);
        const struct bm_word *word = &x.node->type.word;
        int64_t pieces = pick(2, 20);
        int64_t *starts = BM_NEW(ctx, int64_t, (size_t)pieces);
        for (int64_t i = 0, last = bm_word_min(word); i < pieces; i++)
            starts[i] = last += pick(0, (bm_word_max(word) - last) / 3);
        int64_t reach = INT64_C(99) << word->bits;
        struct bm_node *offsets = random_const(BM_TYPE(BM_I64, pieces), -reach, reach);
        struct bm_node *slopes = random_const(BM_TYPE(BM_I32, pieces), -99, 99);
        struct bm_shifted a = {random_result(32), pick(0, word->bits + 7)};
        struct bm_node *list = bm_const_ints(trial.g, (struct bm_ints){(int)pieces - 1, starts});
        struct value y =
            new_value(BM_ADD(trial.g, &bm_op_qtable, &a, x.node, list, offsets, slopes));
        for (int64_t k = 0; k < count_of(y.node); k++) {
            int64_t i = 0;
            while (i < pieces - 1 && starts[i] <= x.words[k])
                i++;
            y.words[k] = to_word(&a.result, at(offsets, i) + x.words[k] * at(slopes, i), a.shift);
        }
        check(y, seed);
    }
}

TEST(quantize_rounds_to_even_and_survives_any_float)
{
    const float odd_ones[] = {NAN, INFINITY, -INFINITY, 1e30F, -3e9F, -0.0F};
    for (int seed = 0; seed < 200; seed++) {
        start_trial(seed);
        struct bm_result result = random_result(32);
        struct bm_node *x = bm_add_input(trial.g, "x", BM_TYPE(BM_F32, pick(1, 90)));
        struct value y = new_value(BM_ADD(trial.g, &bm_op_quantize, &result, x));
        float *data = BM_NEW(ctx, float, (size_t)count_of(x));
        trial.inputs[0] = data;
        for (int64_t i = 0; i < count_of(x); i++) {
            data[i] = one_in(40) ? odd_ones[pick(0, 5)] : (float)pick(-99, 99) / 4;
            double sum = isnan(data[i]) ? 0 : CLAMP(nearbyint(2.0 * data[i]), -1e12, 1e12);
            y.words[i] = to_word(&result, (int64_t)sum, 0);
        }
        check(y, seed);
    }
}

static void softmax_row(const struct bm_node *n, int64_t *y, const int64_t *x, int64_t length)
{
    const struct bm_qsoftmax *a = n->attrs;
    int64_t top = INT64_MIN;
    int64_t sum = 0;
    int64_t steps = 0;
    for (int64_t i = 0; i < length; i++)
        top = MAX(top, x[i]);
    for (int64_t i = 0; i < length; i++)
        sum += y[i] = at(n->in[1], MIN((top - x[i]) >> a->shift, count_of(n->in[1]) - 1));
    for (int64_t i = 0; n->n_in == 3 && i < count_of(n->in[2]); i++)
        steps += at(n->in[2], i) <= sum;
    for (int64_t i = 0; i < length; i++)
        y[i] = n->n_in == 3 ? MAX(x[i] - top - (steps << a->shift), bm_word_min(&n->type.word))
                            : (y[i] << (a->bits - 1)) / MAX(sum, 1);
}

TEST(softmaxes_follow_their_definitions)
{
    for (int seed = 0; seed < 60; seed++) {
        start_trial(seed);
        int64_t length = pick(1, 12);
        struct value x = random_input(BM_TYPE(BM_U8, 3, length), 12);
        struct bm_qsoftmax a = {pick(1, 32), pick(0, 4)};
        struct bm_node *in[] = {x.node, random_const(BM_TYPE(BM_U16, pick(1, 60)), 1, UINT16_MAX),
                                rising_const(BM_TYPE(BM_U32, pick(1, 50)), 600000)};
        struct value y = new_value(seed % 2 ? bm_add(trial.g, &bm_op_qlogsoftmax, &a, 3, in)
                                            : bm_add(trial.g, &bm_op_qsoftmax, &a, 2, in));
        for (int64_t row = 0; row < 3 * length; row += length)
            softmax_row(y.node, y.words + row, x.words + row, length);
        check(y, seed);
    }
}

static void expect_refusal(const struct bm_node *n, int input, struct bm_node *bad,
                           const char *message)
{
    struct bm_node *in[BM_BMCONV_INPUTS];
    for (int i = 0; i < n->n_in; i++)
        in[i] = i == input ? bad : n->in[i];
    CU_ASSERT_PTR_NULL(bm_add_like(trial.g, n, in));
    ASSERT_ERROR(message);
}

static void expect_bad_value(const struct bm_node *n, int input, double value, const char *message)
{
    expect_refusal(n, input, bm_const_fill(trial.g, n->in[input]->type, value), message);
}

TEST(damaged_layers_are_refused)
{
    start_trial(1);
    struct value x = random_input(BM_TYPE(BM_U8, 1, 5), 8);
    const struct bm_node *bm = random_bmconv(x, 8).node;
    expect_bad_value(bm, BM_BMCONV_INDEX, 10, "entry 0 of the index is 10, but must be from 0 to");
    expect_bad_value(bm, BM_BMCONV_SHIFT, 16, "the shift is 16, but must be from -7 to 15");
    expect_bad_value(bm, BM_BMCONV_LOG, 1, "the log table must start with 0");
    expect_refusal(bm, BM_BMCONV_EXP, random_const(BM_TYPE(BM_U8, 64), 0, 255), "must never fall");
    expect_refusal(bm, BM_BMCONV_EXP, bm->in[BM_BMCONV_LOG], "is u8[256], but must be u8[128]");
    expect_refusal(bm, BM_BMCONV_WEIGHT, x.node, "the weight must be constant");
    expect_refusal(bm, BM_BMCONV_X, bm_add_input(trial.g, "z", BM_TYPE(BM_U8, 1, 5)),
                   "must be words");
    const struct bm_node *q = random_qconv(x, false).node;
    expect_bad_value(q, BM_QCONV_SHIFT, 63, "the shift is 63, but must be from 0 to 62");
    expect_bad_value(q, BM_QCONV_BIAS, 0x1p63, "could pass 64 bits");
}

TEST(bm_neurons_have_at_most_2_to_the_23_inputs)
{
    start_trial(1);
    const struct bm_node *bm = random_bmconv(random_input(BM_TYPE(BM_U8, 1, 5), 8), 8).node;
    struct bm_node *const *in = bm->in;
    struct bm_integer_conv attrs = *(const struct bm_integer_conv *)bm->attrs;
    struct bm_type wide = in[BM_BMCONV_X]->type;
    attrs.conv.groups = 1;
    for (int more = 0; more <= 1; more++) {
        wide.dim[1] = (1 << 23) + more;
        struct bm_node *x = bm_add_input(trial.g, "wide", wide);
        bool is_refused =
            !BM_ADD(trial.g, &bm_op_bmconv, &attrs, x, in[1], in[2], in[3], in[4], in[5], in[6]);
        CU_ASSERT_EQUAL(is_refused, more);
    }
    ASSERT_ERROR("the number of inputs to a neuron is 8388609, but must be from 1 to 8388608");
}

TEST(raw_graphs_have_word_ports_in_the_models_layout)
{
    start_trial(0);
    struct bm_graph *g = trial.g;
    struct bm_result result = {.word = {6, true, 0.25F, 3}, .min = INT64_MIN, .max = INT64_MAX};
    struct bm_node *x = bm_add_input(g, "x", BM_TYPE(BM_F32, 2, 3));
    struct bm_node *q = BM_ADD(g, &bm_op_quantize, &result, bm_transpose(g, x, BM_INTS(1, 0)));
    bm_add_output(g, "y", bm_reshape(g, BM_ADD(g, &bm_op_dequantize, NULL, q), BM_INTS(6)));
    bm_sweep(g);
    const struct bm_graph *raw = bm_raw_graph(ctx, g);
    REQUIRE(raw != NULL);
    CU_ASSERT(bm_same_shape(&raw->inputs[0]->type, &x->type));
    CU_ASSERT(bm_word_equal(&raw->inputs[0]->type.word, &result.word));
    CU_ASSERT(bm_word_equal(&raw->outputs[0].node->type.word, &result.word));
    CU_ASSERT_EQUAL(raw->outputs[0].node->type.rank, 1);

    bm_add_output(g, "floats", x);
    bm_sweep(g);
    CU_ASSERT_PTR_NULL(bm_raw_graph(ctx, g));
    CU_ASSERT_EQUAL(ctx->errors, 0);
}
