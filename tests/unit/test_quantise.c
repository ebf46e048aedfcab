/* The quantiser, judged on inputs that it did not calibrate on, against the float graph. */
#include <math.h>

#include "base/random.h"
#include "exec/compare.h"
#include "frontend/frontend.h"
#include "ir/print.h"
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
    struct bm_node *first = model->first;
    while (first && first->op != &bm_op_qconv)
        first = first->next;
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
