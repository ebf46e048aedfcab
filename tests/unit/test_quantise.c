/* The quantiser, judged on inputs that it did not calibrate on, against the float graph. */
#include <math.h>

#include "base/random.h"
#include "exec/compare.h"
#include "frontend/frontend.h"
#include "ir/print.h"
#include "ops/integer/elementwise.h"
#include "passes/pipeline.h"
#include "rewrite/quantise.h"
#include "rewrite/quantise_layer.h"
#include "tests/unit/unit.h"

enum { RUNS = 8 };

static const struct bm_calibration from_nothing = {.seed = 1};
static const struct bm_calibration from_range = {
    .has_input_range = true, .input_min = -1, .input_max = 2, .seed = 1};

static struct bm_graph *simplified(const char *text)
{
    struct bm_graph *g = bm_import_dsl_text(ctx, "test", text, &(struct bm_import_options){0});
    return g && bm_simplify(g) ? g : NULL;
}

static struct bm_graph *quantised(const char *text, const struct bm_calibration *calibration)
{
    struct bm_graph *g = simplified(text);
    return g ? bm_quantise(g, calibration) : NULL;
}

static int count_of(const struct bm_graph *g, const struct bm_op *op)
{
    int count = 0;
    BM_FOR_NODES (n, g)
        count += n->op == op;
    return count;
}

/* As a share of the largest output, on uniform inputs; infinite after any overflow. */
static double error_of(const struct bm_graph *given, const struct bm_graph *model, double min,
                       double max)
{
    struct bm_random random = {99};
    void **inputs = bm_new_inputs(ctx, given, RUNS);
    for (int i = 0; i < given->n_inputs; i++)
        for (int64_t k = 0; k < RUNS * bm_type_count(&given->inputs[i]->type); k++)
            bm_store_real(inputs[i], given->inputs[i]->type.dtype, k,
                          min + (max - min) * bm_random_uniform(&random));
    struct bm_runs expected = bm_interpret(ctx, given, &bm_isas[BM_ISA_PORTABLE], RUNS, inputs);
    struct bm_runs got = bm_interpret(ctx, model, &bm_isas[BM_ISA_PORTABLE], RUNS, inputs);
    for (int i = 0; i < RUNS; i++)
        if (got.overflow[i])
            return INFINITY;
    return bm_compare(given, &expected, &got).largest;
}

TEST(every_form_keeps_its_results)
{
    static const char *const programs[] = {
        "input x: f32[2,3,7,6]; output x - conv(4, 3, pad=1) - relu - maxpool(2) - fc(5)",
        ("input x: f32[1,4,9]; y = x - conv(4, 3, groups=2) - maxpool(2)\n"
         "output min(max(y, f32[1,1,1] {-0.3}), f32[1,1,1] {0.8})"),
        "input x: f32[1,3,6,6]; output x - conv(4, 1) - avgpool(3, stride=1, pad=1) - relu",
        "input x: f32[1,3,5,5]; output x - conv(4, 2) - relu - global_avgpool - fc(3)",
        "input x: f32[1,3,5,5]; output x - conv(4, 2) - global_maxpool",
        "input x: f32[1,6]; y = x - fc(6) - relu; output ((y - fc(6)) + y) - relu - fc(2)",
        "input a: f32[2,5]; input b: f32[1,5]; d = sub(a, b); output d, relu(d), neg(a)",
        "input x: f32[1,3,4,4]; output x * random(f32[3,1,1]) + random(f32[3,1,1])",
        "input x: f32[2,3,4]; output 1.5 - x / random(f32[2,1,4], min=0.5, max=2)",
        "input x: f32[1,2,4,4]; output x - conv(3, 1) - concat(x) - upsample(2) - conv(2, 3)",
        "input x: f32[1,4]; output concat(x, random(f32[1,2]) * 90)",
        "input x: f32[3,6]; output x - fc(7) - softmax",
        "input x: f32[1,3,2,2]; output x - conv(5, 1) - log_softmax",
        "input x: f32[1,40]; y = x - fc(9); output y * sigmoid(1.7 * y), exp(y), abs(y) + 1",
        "input x: f32[1,4,3,3]; output x * (x - global_avgpool - conv(4, 1) - sigmoid)",
        "input a: f32[3,5]; input b: f32[1,5]; output max(a, b), min(a, b), a / (b * b + 1)",
        ("input a: f32[3,5]; output where(less(a, f32[1,1] {1}), a, a * a), max(a, "
         "random(f32[3,1]))"),
        "input a: f32[2,3,4]; input b: f32[2,4,2]; output matmul(a, b)",
        ("input x: f32[2,3,4]; output reduce_sum(x, axes=[0,2]), reduce_min(x, axes=[1]), "
         "softmax(x, axis=1) * x"),
        ("input x: f32[3,16]; d = sub(x, reduce_mean(x, axes=[1]))\n"
         "output d / sqrt(reduce_mean(d * d, axes=[1]) + 0.5)"),
        "input x: f32[1,5]; output sub(x, x) - fc(2) - fc(2), x",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++) {
        struct bm_graph *given = simplified(programs[i]);
        struct bm_graph *model = quantised(programs[i], &from_range);
        REQUIRE(given && model && bm_raw_graph(ctx, model));
        double error = error_of(given, model, -1, 2);
        if (error > 0.01)
            bm_error(ctx, NULL, "%s is off by %g", programs[i], error);
        CU_ASSERT(error <= 0.01);
    }
}

static const char classifier[] =
    "input x: f32[1,1,9,9]; output x - conv(4, 3) - relu - maxpool(2) - fc(9) - relu - fc(4)";

TEST(no_calibration_suits_all_usual_scalings)
{
    struct bm_graph *given = simplified(classifier);
    struct bm_graph *model = quantised(classifier, &from_nothing);
    REQUIRE(given && model);
    CU_ASSERT(error_of(given, model, 0, 1) < 0.005);
    CU_ASSERT(error_of(given, model, -2.1, 2.7) < 0.005);
    CU_ASSERT(error_of(given, model, 0, 255) < 0.005);
}

TEST(only_shifts_remain)
{
    struct bm_graph *model = quantised(classifier, &from_range);
    REQUIRE(model);
    CU_ASSERT_EQUAL(count_of(model, &bm_op_qconv), 3);
    CU_ASSERT_EQUAL(count_of(model, &bm_op_rescale), 0);
    BM_FOR_NODES (n, model)
        for (int64_t f = 0; n->op == &bm_op_qconv && f < n->type.dim[n->type.rank - 1]; f++)
            CU_ASSERT_EQUAL(((const int32_t *)n->in[BM_QCONV_MULTIPLIER]->data)[f], 1);
}

TEST(joins_need_no_multiplier_and_no_copy)
{
    struct bm_graph *model =
        quantised("input x: f32[1,2,4,4]; a = x - conv(3, 1) - relu; b = (a - conv(3, 1)) + a\n"
                  "c = b - maxpool(2) - conv(2, 1) - relu - upsample(2)\n"
                  "output concat(c, b - conv(2, 1) - relu) - conv(2, 1)",
                  &from_range);
    REQUIRE(model);
    CU_ASSERT_EQUAL(count_of(model, &bm_op_rescale), 1);
    BM_FOR_NODES (n, model)
        for (int i = 0; n->op == &bm_op_rescale && i < n->n_in; i++) {
            int64_t multiplier = ((const struct bm_rescale *)n->attrs)->multiplier.v[i];
            CU_ASSERT(multiplier > 0 && (multiplier & (multiplier - 1)) == 0);
        }
}

static const struct bm_node *first_of(const struct bm_graph *g, const struct bm_op *op)
{
    const struct bm_node *n = g ? g->first : NULL;
    while (n && n->op != op)
        n = n->next;
    return n;
}

TEST(a_chain_is_one_table_and_exact_on_bytes)
{
    struct bm_graph *model =
        quantised("input x: f32[9]; y = dequantize(quantize(x, bits=8, scale=0.05, zero=100))\n"
                  "output quantize(y * tanh(softplus(y)), bits=8, scale=0.04, zero=10, max=200)",
                  &from_nothing);
    const struct bm_node *table = first_of(model, &bm_op_qtable);
    REQUIRE(table && table == model->last && table->in[0]->op == &bm_op_quantize);
    const struct bm_shifted *a = table->attrs;
    for (int64_t word = 0; word <= UINT8_MAX; word++) {
        double y = 0.05 * (double)(word - 100);
        int64_t got = bm_result_word(&a->result, bm_qtable_sum(table, word), (int)a->shift, NULL);
        CU_ASSERT(fabs((double)got - fmin(10 + y * tanh(log1p(exp(y))) / 0.04, 200)) < 0.501);
    }
}

TEST(straight_pieces_are_few)
{
    const struct bm_node *table = first_of(
        quantised("input x: f32[1,9]; output max(x, x * 0.125)", &from_nothing), &bm_op_qtable);
    REQUIRE(table);
    CU_ASSERT(bm_type_count(&table->in[BM_QTABLE_SLOPES]->type) <= 4);
}

TEST(a_scaling_that_is_not_finite_is_left_out)
{
    const char *text = "input x: f32[1,9]; output sqrt(x + 0.1) - fc(2)";
    struct bm_graph *model = quantised(text, &from_nothing);
    REQUIRE(model);
    CU_ASSERT(error_of(simplified(text), model, 0, 1) < 0.005);
    CU_ASSERT(error_of(simplified(text), model, 0, 255) < 0.005);
    CU_ASSERT(isinf(error_of(simplified(text), model, -3, 3)));
}

/* A model whose second channel is 1e-5 of its first, inside and at the output. */
TEST(a_small_channel_keeps_its_precision)
{
    struct bm_graph *model = quantised("input x: f32[1,2]; none = f32[2] {0, 0}\n"
                                       "h = relu(fconv(x, f32[2,2] {1, 0, 0, 1e-5}, none))\n"
                                       "output fconv(h, f32[2,2] {0.7, 3e-6, 9e4, 0.8}, none)",
                                       &from_range);
    REQUIRE(model);
    float x[] = {0.4F, 1.3F};
    struct bm_runs got = bm_interpret(ctx, model, &bm_isas[BM_ISA_PORTABLE], 1, (void *[]){x});
    const float *y = got.outputs[0];
    CU_ASSERT_DOUBLE_EQUAL(y[0], 0.7 * 0.4 + 0.9 * 1.3, 0.02);
    CU_ASSERT_DOUBLE_EQUAL(y[1], (0.3 * 0.4 + 0.8 * 1.3) * 1e-5, 0.1e-5);
    CU_ASSERT(first_of(model, &bm_op_qconv)->type.word.bits < 20);
}

TEST(a_port_clips_nothing)
{
    struct bm_graph *model =
        quantised("input x: f32[1,4]; output min(x, f32[1,1] {0.3}) - fc(2)", &from_range);
    REQUIRE(model);
    CU_ASSERT_EQUAL(bm_result_of(first_of(model, &bm_op_quantize))->max, INT64_MAX);
}

TEST(the_same_seed_gives_the_same_model)
{
    GString *texts[2];
    for (int i = 0; i < 2; i++) {
        struct bm_graph *model = quantised(classifier, &from_nothing);
        REQUIRE(model);
        bm_print_ir(texts[i] = bm_string(ctx), model);
    }
    CU_ASSERT_STRING_EQUAL(texts[0]->str, texts[1]->str);
}

TEST(a_layer_takes_the_format_that_follows_it)
{
    struct bm_graph *model =
        quantised("input x: f32[1,2,4,4]; y = x - conv(3, 1) - relu - maxpool(2)\n"
                  "output dequantize(quantize(y, bits=5, scale=0.25)) - fc(2)",
                  &from_range);
    REQUIRE(model);
    CU_ASSERT_EQUAL(count_of(model, &bm_op_rescale), 0);
    const struct bm_node *first = first_of(model, &bm_op_qconv);
    REQUIRE(first);
    CU_ASSERT(bm_word_equal(&first->type.word, &(struct bm_word){.bits = 5, .scale = 0.25F}));
}

TEST(integer_inputs_are_their_own_words)
{
    const char *text = "input x: u8[1,6]; output cast(x, to=\"f32\") - fc(3)";
    struct bm_graph *given = simplified(text);
    struct bm_graph *model = quantised(text, &from_nothing);
    REQUIRE(given && model);
    CU_ASSERT_EQUAL(bm_raw_graph(ctx, model)->inputs[0]->type.word.bits, 8);
    CU_ASSERT(error_of(given, model, 0, 255) < 0.005);
}

TEST(bytes_enter_exactly_where_they_can)
{
    struct bm_word word;
    struct bm_preprocess centred = {.scale = 1, .channels = 1, .mean = {128}, .std = {64}};
    REQUIRE(bm_word_for_bytes(&centred, &word));
    CU_ASSERT(bm_word_equal(&word, &(struct bm_word){8, false, 1.0F / 64, 128}));
    centred.mean[0] = 127.5F;
    CU_ASSERT_FALSE(bm_word_for_bytes(&centred, &word));
}

TEST(every_node_without_an_integer_form_is_named)
{
    CU_ASSERT_PTR_NULL(quantised("input x: f32[1,4]; running = cumsum(x, axis=1)\n"
                                 "all = reduce_prod(tanh(running), axes=[1]); output all",
                                 &from_nothing));
    ASSERT_ERROR("test:1:30: error: this has no integer form");
    ASSERT_ERROR("test:2:7: error: this has no integer form");
    CU_ASSERT_EQUAL(ctx->errors, 2);
}
