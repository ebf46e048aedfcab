/* The trainer's parts against their definitions: optimisers, schedules, losses, augmentation, and
 * whole steps against finite differences. */
#include "exec/interpret.h"
#include "frontend/frontend.h"
#include "ops/layer/layer.h"
#include "ops/train/channel.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "runtime/kernels/optimise.h"
#include "tests/unit/unit.h"
#include "train/quick_conv.h"
#include "train/step.h"

static float *normals(int64_t count, uint64_t seed)
{
    struct bm_random random = {seed};
    float *values = BM_NEW(ctx, float, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        values[i] = bm_random_normal(&random);
    return values;
}

struct naive {
    double value, mean, square;
};

static void naive_step(enum bm_optimiser_id optimiser, struct naive *n, double g,
                       const struct bm_optimise_params *p)
{
    double direction;
    if (optimiser == BM_ADAM) {
        n->mean = 0.9 * n->mean + 0.1 * g;
        n->square = 0.995 * n->square + 0.005 * g * g;
        direction = n->mean / (1 - pow(0.9, p->step)) / sqrt(n->square / (1 - pow(0.995, p->step)));
    } else if (optimiser == BM_SGD) {
        direction = n->mean = 0.9 * n->mean + g;
    } else {
        n->square = 0.99 * n->square + 0.01 * g * g;
        direction = g / sqrt(n->square);
    }
    n->value -= p->decay * n->value + p->rate * direction;
}

static void check_optimiser(enum bm_optimiser_id optimiser, const struct bm_isa *isa)
{
    enum { COUNT = 19 };
    float value[COUNT] = {0}, mean[COUNT] = {0}, square[COUNT] = {0};
    struct naive naive[COUNT] = {{0}};
    for (int step = 1; step <= 5; step++) {
        struct bm_optimise_params p = {COUNT, 2, COUNT, step, 0.1F, 0.01F};
        float *g = normals((int64_t)2 * COUNT, (uint64_t)step);
        bm_recipe_kernel(&(struct bm_recipe){.optimiser = optimiser})
            ->adapters[isa->id](&p, (void *[]){value, mean, square, g});
        for (int i = 0; i < COUNT; i++) {
            naive_step(optimiser, &naive[i], (double)g[i] + g[COUNT + i], &p);
            CU_ASSERT_DOUBLE_EQUAL(value[i], naive[i].value, 1e-4);
        }
    }
}

TEST(optimisers_match_their_formulas)
{
    for (const struct bm_isa *isa = bm_isas; isa < bm_isas + BM_ISA_COUNT; isa++)
        for (enum bm_optimiser_id id = BM_ADAM; id <= BM_RMSPROP && bm_host_runs(isa); id++)
            check_optimiser(id, isa);
}

/* In a run of 40 epochs of 1,000 steps. */
static double rate_at(enum bm_schedule_id schedule, int period, double epoch)
{
    struct bm_recipe recipe = {.shards = 1, .shard_size = 1, .steps = 40000};
    bm_recipe_follow(
        &recipe,
        &(struct bm_train_options){.learning_rate = 1, .schedule = schedule, .period = period},
        1000);
    return bm_recipe_rate(&recipe, llround(epoch * 1000));
}

TEST(schedules_pass_through_known_points)
{
    static const struct {
        enum bm_schedule_id schedule;
        int period;
        double epoch, rate;
    } points[] = {
        {BM_CONSTANT, 0, 0, 1},        {BM_CONSTANT, 0, 39.999, 1},
        {BM_COSINE, 0, 0.4, 0.5},      {BM_COSINE, 0, 20, 0.5},
        {BM_COSINE, 0, 39.999, 0},     {BM_EXPONENTIAL, 10, 9.999, 1},
        {BM_EXPONENTIAL, 10, 10, 0.5}, {BM_EXPONENTIAL, 0, 39, 0.125},
        {BM_RESTARTS, 5, 2.5, 0.5},    {BM_RESTARTS, 5, 4.999, 0},
        {BM_RESTARTS, 5, 5, 1},        {BM_RESTARTS, 5, 10, 0.5},
        {BM_RESTARTS, 5, 15, 1},       {BM_RESTARTS, 5, 34.999, 0},
        {BM_RESTARTS, 0, 39.999, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
        CU_ASSERT_DOUBLE_EQUAL(rate_at(points[i].schedule, points[i].period, points[i].epoch),
                               points[i].rate, 0.002);
}

TEST(usual_batches_are_cut_exactly)
{
    static const int batches[] = {1, 10, 32, 50, 64, 100, 128, 200, 256, 500, 1000};
    for (size_t i = 0; i < G_N_ELEMENTS(batches); i++) {
        struct bm_recipe recipe = {0};
        bm_recipe_set_batch(&recipe, batches[i], BM_SHARD_SIZE);
        CU_ASSERT_EQUAL(recipe.shards * recipe.shard_size, batches[i]);
        CU_ASSERT(recipe.shard_size <= BM_SHARD_SIZE);
    }
}

/* Of one sample, whose logits are 0 and ln 3. Constants fold, so building it computes it. */
static double loss_of(enum bm_loss_id loss, enum bm_link link, const float *target,
                      const float *teacher)
{
    struct bm_graph *g = bm_graph_new(ctx, "loss", bm_evaluate);
    struct bm_type row = BM_TYPE(BM_F32, 1, 2);
    const float logits[] = {0, logf(3)};
    struct bm_loss_terms terms = {link, bm_const(g, row, logits),
                                  target ? bm_const(g, row, target) : NULL,
                                  teacher ? bm_const(g, row, teacher) : NULL};
    const struct bm_node *sum = bm_loss(g, loss, &terms);
    return sum && sum->data ? *(const float *)sum->data : NAN;
}

TEST(losses_match_worked_examples)
{
    const float second[] = {0, 1}, even[] = {0, 0};
    /* A softmax gives 1/4 and 3/4; a sigmoid, 1/2 and 3/4. */
    CU_ASSERT_DOUBLE_EQUAL(loss_of(BM_CROSS_ENTROPY, BM_SOFTMAX_LINK, second, NULL), -log(0.75),
                           1e-6);
    CU_ASSERT_DOUBLE_EQUAL(loss_of(BM_BINARY_CROSS_ENTROPY, BM_SIGMOID_LINK, second, NULL),
                           -(log(0.5) + log(0.75)) / 2, 1e-6);
    CU_ASSERT_DOUBLE_EQUAL(loss_of(BM_SQUARED_ERROR, BM_SOFTMAX_LINK, second, NULL), 1.0 / 16,
                           1e-6);
    CU_ASSERT_DOUBLE_EQUAL(loss_of(BM_SQUARED_ERROR, BM_NO_LINK, NULL, even), log(3) * log(3) / 2,
                           1e-6);
    CU_ASSERT_DOUBLE_EQUAL(loss_of(BM_BINARY_CROSS_ENTROPY, BM_SIGMOID_LINK, NULL, even),
                           -(log(0.5) + (log(0.75) + log(0.25)) / 2) / 2, 1e-6);
    double p = 1 / (1 + cbrt(3)), divergence = (log(0.5 / p) + log(0.5 / (1 - p))) / 2;
    CU_ASSERT_DOUBLE_EQUAL(loss_of(BM_CROSS_ENTROPY, BM_NO_LINK, second, even),
                           9 * divergence - log(0.75) / 2, 1e-5);
}

static struct bm_graph *parse(const char *text)
{
    struct bm_graph *g = bm_import_dsl_text(ctx, "network", text, &(struct bm_import_options){0});
    return g && bm_finish_stage(g, "import") && bm_tidy(g) ? g : NULL;
}

static void check_quick_conv(int width, const char *kernel, const char *attrs)
{
    struct bm_graph *g =
        parse(bm_format(ctx,
                        "input x: f32[2,5,%d,96]; input w: f32[%s,96,100]; input b: f32[100]\n"
                        "output fconv(x, w, b, kernel=[%s], %s)",
                        width, kernel, kernel, attrs));
    REQUIRE(g);
    const struct bm_node *plain = g->outputs[0].node;
    struct bm_node *quick = bm_quick_conv(g, plain, plain->in);
    REQUIRE(quick && quick->op != &bm_op_fconv && bm_same_type(&quick->type, &plain->type));
    bm_add_output(g, "quick", quick);
    bm_sweep(g);
    void *inputs[3];
    for (int i = 0; i < 3; i++)
        inputs[i] = normals(bm_type_count(&g->inputs[i]->type), (uint64_t)i);
    void **y = bm_interpret(ctx, g, bm_host_isa(), 1, inputs).outputs;
    double worst = 0;
    for (int64_t i = 0; i < bm_type_count(&plain->type); i++)
        worst = fmax(worst, fabsf(((float *)y[0])[i] - ((float *)y[1])[i]));
    CU_ASSERT(worst < 1e-4 * sqrt((double)bm_fan_in(plain)));
}

TEST(quick_convs_match_plain_ones)
{
    check_quick_conv(12, "5,5", "groups=1");
    check_quick_conv(13, "3,5", "pad_before=[1,2], pad_after=[0,3]");
    check_quick_conv(7, "3,3", "pad_before=[1,1], pad_after=[1,1], stride=[2,1]");
    check_quick_conv(16, "2,4", "dilation=[2,1]");
}

/* About a mean of 1,000, where a sum of plain squares would lose the variance. */
static void check_moments(int64_t outer, int64_t channels, int64_t inner)
{
    struct bm_graph *g = bm_graph_new(ctx, "moments", bm_evaluate);
    struct bm_node *input = bm_add_input(g, "x", BM_TYPE(BM_F32, outer, channels, inner));
    bm_add_output(g, "y", BM_ADD(g, &bm_op_channel_moments, &(struct bm_along){1}, input));
    bm_sweep(g);
    float *x = normals(outer * channels * inner, 3);
    for (int64_t i = 0; i < outer * channels * inner; i++)
        x[i] += 1000;
    const float *y = bm_interpret(ctx, g, bm_host_isa(), 1, (void *[]){x}).outputs[0];
    for (int64_t c = 0; c < channels; c++) {
        double mean = 0, square = 0, count = (double)(outer * inner);
        for (int64_t i = 0; i < outer * inner; i++) {
            double value = x[(i / inner * channels + c) * inner + i % inner];
            mean += value / count;
            square += value * value / count;
        }
        CU_ASSERT_DOUBLE_EQUAL(y[c], mean, 1e-3);
        CU_ASSERT_DOUBLE_EQUAL(y[channels + c], square - mean * mean, 1e-4);
    }
}

TEST(moments_match_naive_sums)
{
    check_moments(70, 19, 1);
    check_moments(33, 3, 21);
}

enum { SHARDS = 2, SHARD_SIZE = 3, BATCH = SHARDS * SHARD_SIZE };
static const int32_t picks[BATCH] = {0, 1, 2, 3, 4, 5};

static struct bm_samples random_samples(const struct bm_graph *g)
{
    static const int32_t labels[BATCH] = {0, 1, 2, 1, 0, 2};
    int64_t size = bm_type_count(&g->inputs[0]->type) / SHARD_SIZE;
    struct bm_type targets = g->outputs[0].node->type;
    targets.dim[0] = BATCH;
    float *values = normals(bm_type_count(&targets), 7);
    for (int64_t i = 0; i < bm_type_count(&targets); i++)
        values[i] = (float)(values[i] > 0);
    return (struct bm_samples){BATCH,
                               picks,
                               .values = normals(BATCH * size, 8),
                               .labels = labels,
                               .targets = {targets, values},
                               .feed = {1, (int)size, 1, .dtype = BM_F32}};
}

/* The slope of the loss along `direction`, which has a length of 1. */
static double slope_along(struct bm_step *step, struct bm_parameter *p, const float *direction)
{
    const float reach = 0.004F;
    double loss[2];
    const float *kept = bm_copy(ctx, p->value, bm_type_bytes(&p->type));
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < bm_type_count(&p->type); i++)
            p->value[i] = kept[i] + (side ? reach : -reach) * direction[i];
        loss[side] = bm_step_take(step, &(struct bm_batch){.picks = picks});
    }
    memcpy(p->value, kept, bm_type_bytes(&p->type));
    return (loss[1] - loss[0]) / (2 * reach);
}

/* At a rate of 0 nothing moves, and SGD's first velocity is the gradient. Along itself, a true
 * gradient's slope is its length. */
static void check_step(const char *text, enum bm_loss_id expected)
{
    struct bm_graph *g = parse(text);
    REQUIRE(g && (g = bm_rebatch(ctx, g, SHARD_SIZE)));
    struct bm_samples samples = random_samples(g);
    struct bm_lessons lessons;
    REQUIRE(bm_lessons_from_data(ctx, g, &samples, &(struct bm_train_options){0}, &lessons));
    CU_ASSERT_EQUAL(lessons.loss, expected);
    struct bm_weights weights = bm_weights_new(ctx, g);
    struct bm_network net = bm_network_new(ctx, g, true);
    struct bm_recipe recipe = {BM_SGD, .shards = SHARDS, .shard_size = SHARD_SIZE};
    struct bm_step *step = bm_step_new(
        ctx, &recipe, &lessons, &net, bm_network_copy_all(&net, &weights)[lessons.head.logits->id]);
    REQUIRE(step);
    for (guint k = 0; k < net.bindings->len; k++) {
        struct bm_binding b = g_array_index(net.bindings, struct bm_binding, k);
        if (b.role != BM_LEARNED)
            continue;
        struct bm_parameter *p = b.parameter;
        memset(p->mean, 0, bm_type_bytes(&p->type));
        bm_step_take(step, &(struct bm_batch){.picks = picks});
        float *direction = bm_copy(ctx, p->mean, bm_type_bytes(&p->type));
        double length = 0;
        for (int64_t i = 0; i < bm_type_count(&p->type); i++)
            length = hypot(length, direction[i]);
        for (int64_t i = 0; i < bm_type_count(&p->type); i++)
            direction[i] /= (float)fmax(length, 1e-20);
        CU_ASSERT_DOUBLE_EQUAL(slope_along(step, p, direction), length, 0.0002 + 0.02 * length);
        /* A gradient that lacks some of its elements passes that test, but not this one. */
        float *other = normals(bm_type_count(&p->type), k);
        double claimed = 0;
        for (int64_t i = 0; i < bm_type_count(&p->type); i++) {
            other[i] /= sqrtf((float)bm_type_count(&p->type));
            claimed += length * direction[i] * other[i];
        }
        CU_ASSERT_DOUBLE_EQUAL(slope_along(step, p, other), claimed, 0.0002 + 0.004 * length);
    }
}

TEST(steps_follow_the_gradient_of_their_loss)
{
    check_step("input x: f32[1,2,14,14]\n"
               "output x - conv(40,3,3) - batchnorm - tanh - conv(40,5,5) - relu - maxpool(2,2) - "
               "dropout(0.2) - fc(3) - softmax",
               BM_CROSS_ENTROPY);
    check_step("input x: f32[1,300]; output x - fc(250) - tanh - fc(3)", BM_CROSS_ENTROPY);
    check_step("input x: f32[1,1,4,4]; y = x - conv(3,3,3,pad=1) - tanh\n"
               "output y - avgpool(2,2) - upsample(2) - concat(y) - conv(2,1,1) - sigmoid",
               BM_BINARY_CROSS_ENTROPY);
    check_step("input x: f32[1,9]; output x - fc(4) - tanh - fc(9)", BM_SQUARED_ERROR);
}

/* Where the one bright pixel of a picture is, as y * width + x. */
static int spot_in(const float *picture, int area, int step)
{
    int best = 0;
    for (int i = 0; i < area; i++)
        best = picture[(ptrdiff_t)i * step] > picture[(ptrdiff_t)best * step] ? i : best;
    return best;
}

TEST(a_target_moves_with_its_sample)
{
    struct bm_augmentation a;
    REQUIRE(bm_parse_augmentation("shift=1,flip", &a));
    struct bm_feed from = {5, 8, 3, .channels_first = false},
                   to = {10, 16, 2, .channels_first = true};
    struct bm_random random = {0};
    bool seen[40] = {0};
    for (int trial = 0; trial < 300; trial++) {
        float sample[120] = {0}, target[320] = {0}, room[320];
        sample[(2 * 8 + 2) * 3 + 1] = 1;
        for (int i = 0; i < 4; i++)
            target[160 + (4 + i / 2) * 16 + 4 + i % 2] = 1;
        bm_augment(&a, &random, (struct bm_picture){&from, sample},
                   (struct bm_picture){&to, target}, room);
        int spot = spot_in(sample + 1, 40, 3);
        CU_ASSERT_EQUAL(spot_in(target + 160, 160, 1), spot / 8 * 32 + spot % 8 * 2);
        seen[spot] = true;
    }
    for (int i = 0; i < 40; i++)
        CU_ASSERT_EQUAL(seen[i], i / 8 >= 1 && i / 8 <= 3 && i % 8 >= 1 && i % 8 <= 6);
}

TEST(noise_and_contrast_have_the_sizes_asked_for)
{
    enum { COUNT = 10000 };
    struct bm_feed feed = {1, COUNT, .channels = 1};
    struct bm_random random = {0};
    struct bm_picture sample = {&feed, BM_NEW(ctx, float, COUNT)};
    sample.values[0] = 4;
    bm_augment(&(struct bm_augmentation){.noise = 0.1F}, &random, sample, (struct bm_picture){0},
               NULL);
    double sum = 0, squares = 0;
    for (int i = 1; i < COUNT; i++) {
        sum += sample.values[i];
        squares += sample.values[i] * sample.values[i];
    }
    CU_ASSERT_DOUBLE_EQUAL(sum / COUNT, 0, 0.015);
    CU_ASSERT_DOUBLE_EQUAL(sqrt(squares / COUNT), 0.4, 0.01);

    float least = 9, most = 0;
    feed.width = 2;
    for (int trial = 0; trial < 500; trial++) {
        float pair[] = {1, 3};
        bm_augment(&(struct bm_augmentation){.contrast = 0.5F}, &random,
                   (struct bm_picture){&feed, pair}, (struct bm_picture){0}, NULL);
        CU_ASSERT_DOUBLE_EQUAL(pair[0] + pair[1], 4, 1e-5);
        least = fminf(least, pair[1]);
        most = fmaxf(most, pair[1]);
    }
    CU_ASSERT_DOUBLE_EQUAL(least, 2.5, 0.02);
    CU_ASSERT_DOUBLE_EQUAL(most, 3.5, 0.02);
}
