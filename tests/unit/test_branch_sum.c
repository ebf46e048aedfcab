/* The tuning kernels on every instruction set, against naive loops in double precision. */
#include "base/random.h"
#include "exec/interpret.h"
#include "ops/train/train_ops.h"
#include "tests/unit/unit.h"
#include "train/autodiff.h"

/* The most pixels fill a tile and part of another. Fewer than a tile take another kernel. */
enum { ROWS = 17, SAMPLES = 16, PIXELS = 11, FILTERS = 3, BRANCHES = 2, LENGTH = 3 };
enum { WEIGHTS = FILTERS * 2 * BRANCHES * LENGTH, RESULTS = PIXELS * FILTERS * SAMPLES };

struct problem {
    float x[ROWS * SAMPLES], w[WEIGHTS], dy[RESULTS], power; /* a power of 0 means the maximum */
    int32_t row[WEIGHTS], origin[PIXELS];
    double y[RESULTS], dx[ROWS * SAMPLES], dw[WEIGHTS];
};

static void solve_branch(struct problem *p, int result, int branch)
{
    int at[LENGTH];
    double term[LENGTH], value = 0, sign = branch / BRANCHES % 2 ? -1 : 1;
    for (int l = 0; l < LENGTH; l++) {
        int row = p->origin[result / (FILTERS * SAMPLES)] + p->row[branch * LENGTH + l];
        at[l] = row * SAMPLES + result % SAMPLES;
        term[l] = (double)p->w[branch * LENGTH + l] * p->x[at[l]];
        value = p->power > 0 ? value + pow(term[l], p->power) : fmax(value, term[l]);
    }
    value = p->power > 0 ? pow(value, 1 / p->power) : value;
    p->y[result] += sign * value;
    for (int l = 0; l < LENGTH; l++) {
        double slope = p->power > 0 ? pow(term[l] / value, p->power - 1) : term[l] == value;
        p->dx[at[l]] += sign * p->dy[result] * slope * p->w[branch * LENGTH + l];
        p->dw[branch * LENGTH + l] += sign * p->dy[result] * slope * p->x[at[l]];
    }
}

static struct problem *solved_problem(int pixels, float power)
{
    struct problem *p = BM_NEW(ctx, struct problem, 1);
    struct bm_random random = {7};
    p->power = power;
    for (int i = 0; i < ROWS * SAMPLES; i++)
        p->x[i] = 0.1F + bm_random_uniform(&random);
    for (int i = 0; i < WEIGHTS; i++) {
        p->w[i] = 0.3F + 2 * bm_random_uniform(&random);
        p->row[i] = (int32_t)bm_random_below(&random, ROWS - PIXELS + 1);
    }
    for (int i = 0; i < PIXELS; i++)
        p->origin[i] = i;
    for (int i = 0; i < pixels * FILTERS * SAMPLES; i++) {
        p->dy[i] = bm_random_normal(&random);
        for (int k = 0; k < 2 * BRANCHES; k++)
            solve_branch(p, i, i / SAMPLES % FILTERS * 2 * BRANCHES + k);
    }
    return p;
}

static bool near(const float *got, const double *expected, int count, double tolerance)
{
    double largest = 0, error = 0;
    for (int i = 0; i < count; i++) {
        largest = fmax(largest, fabs(expected[i]));
        error = isfinite(got[i]) ? fmax(error, fabs(got[i] - expected[i])) : INFINITY;
    }
    return error <= tolerance * largest;
}

static void check_layer(int pixels, float power, double tolerance)
{
    struct problem *p = solved_problem(pixels, power);
    struct bm_graph *g = bm_graph_new(ctx, "test", bm_evaluate);
    struct bm_node *in[BM_BRANCH_INPUTS], *gradients[2];
    in[BM_BRANCH_X] = bm_add_input(g, "x", BM_TYPE(BM_F32, ROWS, SAMPLES));
    in[BM_BRANCH_WEIGHT] = bm_add_input(g, "w", BM_TYPE(BM_F32, FILTERS, 2, BRANCHES, LENGTH));
    in[BM_BRANCH_ROW] = bm_const(g, BM_TYPE(BM_I32, FILTERS, 2, BRANCHES, LENGTH), p->row);
    in[BM_BRANCH_ORIGIN] = bm_const(g, BM_TYPE(BM_I32, pixels), p->origin);
    in[BM_BRANCH_POWER] = bm_scalar(g, BM_F32, power);
    struct bm_node *y =
        bm_add(g, &bm_op_branch_sum, NULL, power > 0 ? BM_BRANCH_INPUTS : BM_BRANCH_POWER, in);
    REQUIRE(y && bm_differentiate(g, y, bm_const(g, y->type, p->dy), 2, in, gradients));
    bm_add_output(g, "y", y);
    bm_add_output(g, "dx", gradients[0]);
    bm_add_output(g, "dw", gradients[1]);
    bm_sweep(g);
    for (const struct bm_isa *isa = bm_isas; isa < bm_isas + BM_ISA_COUNT; isa++) {
        if (!bm_host_runs(isa))
            continue;
        struct bm_runs runs = bm_interpret(ctx, g, isa, 1, (void *[]){p->x, p->w});
        CU_ASSERT(near(runs.outputs[0], p->y, pixels * FILTERS * SAMPLES, tolerance));
        CU_ASSERT(near(runs.outputs[1], p->dx, ROWS * SAMPLES, tolerance));
        CU_ASSERT(near(runs.outputs[2], p->dw, WEIGHTS, tolerance));
    }
}

static void check_branches(float power, double tolerance)
{
    check_layer(1, power, tolerance);
    check_layer(5, power, tolerance);
    check_layer(PIXELS, power, tolerance);
}

TEST(maxima_and_their_gradients)
{
    check_branches(0, 1e-5);
}

TEST(norms_and_their_gradients)
{
    check_branches(1, 0.005);
    check_branches(2.7F, 0.005);
    check_branches(8, 0.02);
}

TEST(every_byte_is_rounded_as_the_log_table_rounds_it)
{
    float x[256];
    for (int i = 0; i < 256; i++)
        x[i] = (float)i - 0.5F;
    for (int octave = 8; octave <= 16; octave *= 2) {
        struct bm_graph *g = bm_graph_new(ctx, "test", bm_evaluate);
        struct bm_branch_input format = {.padded = 1, .octave = octave, .high = 255};
        struct bm_node *y =
            BM_ADD(g, &bm_op_branch_input, &format, bm_const(g, BM_TYPE(BM_F32, 1, 1, 256), x),
                   bm_const(g, BM_TYPE(BM_F32, 2, 1), (float[]){0, 1}),
                   bm_const_fill(g, BM_TYPE(BM_I32, 1), 0));
        REQUIRE(y && y->data);
        for (int i = 0; i < 256; i++)
            CU_ASSERT_DOUBLE_EQUAL(((const float *)y->data)[i],
                                   exp2(round(octave * log2(i)) / octave), 1e-4);
    }
}
