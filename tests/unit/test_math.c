/* Arithmetic that ONNX's conformance data leaves out, against libm in double precision and sums
 * worked by hand. */
#include "exec/interpret.h"
#include "frontend/frontend.h"
#include "tests/unit/unit.h"

static const float *run(const char *text, const struct bm_isa *isa, const float *x)
{
    struct bm_graph *g = bm_import_dsl_text(ctx, "test", text, &(struct bm_import_options){0});
    return g ? bm_interpret(ctx, g, isa, 1, (void *[]){(void *)x}).outputs[0] : NULL;
}

static double logistic(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

static bool within_ulps(float got, double expected, double ulps)
{
    if (isnan(expected) || isinf((float)expected))
        return isnan(expected) ? isnan(got) : got == (float)expected;
    return fabs(got - expected) <= ulps * fmax(fabs(expected) * 0x1p-24, 0x1p-149);
}

TEST(vector_functions_are_good_to_a_few_places)
{
    static const struct {
        const char *name;
        double (*exact)(double);
    } functions[] = {{"exp", exp}, {"tanh", tanh},         {"sigmoid", logistic},
                     {"log", log}, {"softplus", softplus}, {"erf", erf}};
    enum { COUNT = 4003, SPECIAL = 9 };
    float x[COUNT] = {0, INFINITY, -INFINITY, NAN, 88.7F, -103, 1e30F, 1e-41F, 1};
    for (int i = SPECIAL; i < COUNT; i++)
        x[i] = (float)(exp(-20 + 25.0 * i / COUNT) * (i % 2 ? 1 : -1));
    for (const struct bm_isa *isa = bm_isas; isa < bm_isas + BM_ISA_COUNT; isa++) {
        for (size_t f = 0; f < G_N_ELEMENTS(functions) && bm_host_runs(isa); f++) {
            const float *y = run(
                bm_format(ctx, "input x: f32[%d]; output %s(x)", COUNT, functions[f].name), isa, x);
            REQUIRE(y);
            int wrong = 0;
            for (int i = 0; i < COUNT; i++)
                wrong += !within_ulps(y[i], functions[f].exact(x[i]), 6);
            CU_ASSERT_EQUAL(wrong, 0);
        }
    }
}

TEST(log_softmax_keeps_a_tiny_loss)
{
    const float *y =
        run("input x: f32[1,2]; output LogSoftmax(x)", bm_host_isa(), (float[]){20, 0});
    REQUIRE(y);
    CU_ASSERT(within_ulps(y[0], -log1p(exp(-20)), 8));
}

TEST(a_long_sum_keeps_its_digits)
{
    enum { COUNT = 1 << 20 };
    float *x = BM_NEW(ctx, float, COUNT);
    for (int i = 0; i < COUNT; i++)
        x[i] = 0.1F;
    const float *y =
        run("input x: f32[1048576]; output ReduceMean(x)", &bm_isas[BM_ISA_PORTABLE], x);
    REQUIRE(y);
    CU_ASSERT_DOUBLE_EQUAL(y[0], 0.1, 2e-6);
}

/* h = relu(2 x + h / 2), over 1, 2, 3. The second sample ends after two steps, so backwards it
 * starts at its second. */
TEST(recurrence_honours_lengths_in_both_directions)
{
    const float *y = run("input x: f32[3,2,1]; w = f32[2,1,1] {2}; r = f32[2,1,1] {0.5}\n"
                         "n = i32[2] {3, 2}\n"
                         "y, h = RNN(x, w, r, none, n, direction=\"bidirectional\", "
                         "activations=[\"Relu\", \"Relu\"]); output y",
                         bm_host_isa(), (float[]){1, 1, 2, 2, 3, 3});
    const float expected[] = {2, 2, 5.5F, 4, 5, 5, 7, 4, 8.5F, 0, 6, 0};
    REQUIRE(y);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        CU_ASSERT_EQUAL(y[i], expected[i]);
}

TEST(a_sequence_of_length_0_ends_in_zeros_and_none_is_longer_than_its_input)
{
    const char *text = "input x: f32[1,2,1]; w = f32[1,1,1] {2}; n = i32[2] {%d, 1}\n"
                       "s = f32[1,2,1] {3}\n"
                       "y, h = RNN(x, w, w, none, n, s, activations=[\"Relu\"]); output h";
    const float *h = run(bm_format(ctx, text, 0), bm_host_isa(), (float[]){1, 1});
    REQUIRE(h);
    CU_ASSERT(h[0] == 0 && h[1] == 8);
    CU_ASSERT_PTR_NULL(run(bm_format(ctx, text, 2), bm_host_isa(), (float[]){1, 1}));
    ASSERT_ERROR("sequence_lens holds 2, but X has 1 steps");
}

/* Every step's result stays alive to the end, so the planner must not compare all pairs. Each is
 * the sum of the inputs so far. */
TEST(a_long_sequence_is_planned_quickly_and_nothing_overlaps)
{
    enum { STEPS = 4000 };
    float *x = BM_NEW(ctx, float, STEPS);
    for (int i = 0; i < STEPS; i++)
        x[i] = 1;
    const float *y = run("input x: f32[4000,1,1]; w = f32[1,1,1] {1}\n"
                         "y, h = RNN(x, w, w, activations=[\"Relu\"]); output y",
                         bm_host_isa(), x);
    REQUIRE(y);
    int wrong = 0;
    for (int i = 0; i < STEPS; i++)
        wrong += y[i] != (float)(i + 1);
    CU_ASSERT_EQUAL(wrong, 0);
}

TEST(a_whole_float_exponent_keeps_an_integers_digits)
{
    const void *y = run("input x: f32[1]; e = f32[1] {20}; output Pow(cast(x, to=\"i64\"), e)",
                        bm_host_isa(), (float[]){3});
    REQUIRE(y);
    CU_ASSERT_EQUAL(*(const int64_t *)y, 3486784401);
}

TEST(categories_are_imputed_and_encoded)
{
    const float *y =
        run("input x: f32[3]\n"
            "k = Imputer(cast(x, to=\"i32\"), imputed_value_int64s=[7], replaced_value_int64=-1)\n"
            "output OneHotEncoder(k, cats_int64s=[4,7])",
            bm_host_isa(), (float[]){4, -1, 5});
    const float expected[] = {1, 0, 0, 1, 0, 0};
    REQUIRE(y);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        CU_ASSERT_EQUAL(y[i], expected[i]);
}
