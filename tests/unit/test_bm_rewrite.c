/* The BM rewrite's promises, on small random networks of every shape of layer, and the trainer's
 * promises about which samples it uses. */
#include "base/random.h"
#include "exec/interpret.h"
#include "frontend/frontend.h"
#include "ops/math/math.h"
#include "passes/pipeline.h"
#include "rewrite/bm_shrink.h"
#include "rewrite/bm_transposed.h"
#include "rewrite/bm_tune.h"
#include "tests/unit/unit.h"
#include "train/validation.h"

static const char *const networks[] = {
    "input x: f32[1,3,9,8]; output x - conv(6, 3, 2, pad=[1,0,2,1]) - relu - maxpool(2) - fc(5)",
    "input x: f32[1,4,9,9]; output x - conv(6, 3, stride=2, groups=2) - conv(4, 2, dilation=2)",
    "input x: f32[10,4,20]; output x - conv(4, 5, pad=2, groups=4) - maxpool(2) - relu - fc(3)",
    "input x: f32[1,30]; output x - fc(17) - relu - fc(4)",
    "input x: f32[1,4,5,4]; output x - deconv(6, 3, 4, stride=2, pad=1, groups=2)",
    "input x: f32[1,4,6,6]; a = x - conv(4, 3, pad=1) - relu; b = a - conv(4, 3, pad=1);"
    "output add(a, b) - relu - conv(3, 2)",
    "input x: f32[1,2,6,6]; a = x - conv(4, 3, pad=1) - relu;"
    "output a - maxpool(2) - upsample(2) - conv(3, 3)",
};

static const struct bm_calibration signed_inputs = {
    .has_input_range = true, .input_min = -1, .input_max = 1};

static struct bm_graph *parse(const char *text)
{
    struct bm_graph *g = bm_import_dsl_text(ctx, "net", text, &(struct bm_import_options){0});
    return g && bm_finish_stage(g, "import") && bm_simplify(g) ? g : NULL;
}

/* The scale of g's input words; if it has none, one too fine to matter. */
static float input_step(const struct bm_graph *g)
{
    BM_FOR_NODES (n, g)
        if (n->op == &bm_op_quantize)
            return n->type.word.scale;
    return 0x1p-20F;
}

/* To inputs that are whole steps, so that no rounding of them is near a tie. */
static const float *respond(const struct bm_graph *g, float step)
{
    struct bm_random random = {3};
    void **inputs = bm_new_inputs(ctx, g, 1);
    for (int64_t i = 0; i < bm_type_count(&g->inputs[0]->type); i++)
        ((float *)inputs[0])[i] = step * roundf((1.9F * bm_random_uniform(&random) - 0.95F) / step);
    return bm_interpret(ctx, g, bm_host_isa(), 1, inputs).outputs[0];
}

/* The root mean square of the difference between two graphs' outputs, over that of the first's. */
static double relative_error(const struct bm_graph *reference, const struct bm_graph *g)
{
    const float *expected = respond(reference, input_step(g)), *got = respond(g, input_step(g));
    double signal = 0, noise = 0;
    for (int64_t i = 0; i < bm_type_count(&g->outputs[0].node->type); i++) {
        signal += (double)expected[i] * expected[i];
        noise += ((double)got[i] - expected[i]) * ((double)got[i] - expected[i]);
    }
    return sqrt(noise / signal);
}

static bool convert(const struct bm_graph *g, struct bm_rewrite_plan *plan, bool exactly,
                    struct bm_student *student)
{
    static const struct bm_rewrite_options options = {.layers = "all", .no_tune = true};
    if (!g || !bm_plan_rewrite(plan, g, &options, &signed_inputs))
        return false;
    for (struct bm_candidate *c = plan->layers; exactly && c < plan->layers + plan->n_layers; c++)
        c->form = (struct bm_form){c->form.parts, (int)bm_fan_in(c->node), 0};
    return bm_tune(student, plan, NULL, &signed_inputs);
}

TEST(one_input_a_branch_is_the_dot_product)
{
    for (size_t i = 0; i < G_N_ELEMENTS(networks); i++) {
        struct bm_rewrite_plan plan;
        struct bm_student student;
        REQUIRE(convert(parse(networks[i]), &plan, true, &student));
        struct bm_graph *integer = bm_student_export(&student);
        REQUIRE(integer);
        CU_ASSERT(relative_error(plan.source, integer) < 0.1); /* the logs' steps are 9% apart */
    }
}

TEST(the_model_that_is_tuned_is_the_integer_model)
{
    for (size_t i = 0; i < G_N_ELEMENTS(networks); i++) {
        struct bm_rewrite_plan plan;
        struct bm_student student;
        REQUIRE(convert(parse(networks[i]), &plan, false, &student));
        struct bm_network net = bm_network_new(ctx, plan.source, false);
        struct bm_node **made = bm_student_build(&student, &net, 0, 0).made;
        struct bm_graph *tuned = bm_network_finish(&net, plan.source, made);
        struct bm_graph *integer = bm_student_export(&student);
        integer = integer ? bm_quantise(integer, &signed_inputs) : NULL;
        REQUIRE(tuned && integer);
        CU_ASSERT(relative_error(tuned, integer) == 0);
    }
}

TEST(a_transposed_conv_is_a_conv_for_each_phase)
{
    static const char *const transposed[] = {
        "input x: f32[1,3,4,5]; output x - deconv(2, 2, stride=2)",
        "input x: f32[2,4,4,3]; output x - deconv(6, 3, 4, stride=[2,3], pad=1, groups=2)",
        "input x: f32[1,2,7]; output x - deconv(3, 3, stride=2, dilation=3, output_pad=1)",
        "input x: f32[1,2,3,3]; output x - deconv(1, 1, stride=3, bias=false)",
        "input x: f32[1,2,2,3,2]; output x - deconv(3, 2, 3, 1, stride=2) - relu",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(transposed); i++) {
        struct bm_graph *g = parse(transposed[i]);
        REQUIRE(g);
        BM_FOR_NODES (n, g) /* a new network's biases are 0 */
            for (int k = 0; n->op == &bm_op_add && k < bm_type_count(&n->in[1]->type); k++)
                ((float *)n->in[1]->data)[k] = (float)k + 1;
        struct bm_graph *split = bm_graph_clone(ctx, g);
        REQUIRE(bm_split_transposed(split));
        int layers = 0;
        BM_FOR_NODES (n, split)
            layers += n->op == &bm_op_fconv;
        CU_ASSERT(layers == 1 && relative_error(g, split) < 1e-5);
    }
}

/* Input 1 is twice input 0, and 2 stands alone. So 3 x0 + x1 + x2 / 4, with two weights, is 5 x0 or
 * 2.5 x1, plus x2 / 4: though x2's weight is the smallest. The noise that is assumed takes a little
 * off. */
TEST(a_kept_weight_stands_in_for_those_that_vary_with_it)
{
    struct bm_graph *g = parse("input x: f32[1,3]; output x - fc(1)");
    REQUIRE(g);
    float patches[3][BM_PATCH_BLOCK];
    for (int p = 0; p < BM_PATCH_BLOCK; p++) {
        patches[0][p] = (float)(p % 2);
        patches[1][p] = 2 * patches[0][p];
        patches[2][p] = (float)(p / 2 % 2 * 16);
    }
    struct bm_observation seen = {g->outputs[0].node, .n_patches = BM_PATCH_BLOCK,
                                  .patches = patches[0]};
    const struct bm_covariance *covariance = bm_covariance_of(ctx, &seen, 1);
    REQUIRE(covariance);
    const float *kept = bm_select_weights(ctx, covariance, (float[]){3, 1, 0.25F}, 2);
    CU_ASSERT(kept[0] == 0 || kept[1] == 0);
    CU_ASSERT_DOUBLE_EQUAL(kept[0] + 2 * kept[1], 5, 0.25);
    CU_ASSERT_DOUBLE_EQUAL(kept[2], 0.25, 1e-4);
}

/* The two layers cost the same, and the loss is made to depend on the second one only. */
TEST(shrinking_spares_the_sensitive_layer)
{
    struct bm_rewrite_plan plan;
    struct bm_student student;
    REQUIRE(convert(parse("input x: f32[1,99]; output x - fc(99) - tanh - fc(99)"), &plan, false,
                    &student));
    struct bm_parameter *second = student.layers[1].log_weight;
    for (int64_t i = 0; i < bm_type_count(&second->type); i++)
        second->square[i] = 1;
    struct bm_candidate first = plan.layers[0];
    struct bm_form kept = plan.layers[1].form;
    REQUIRE(bm_plan_shrink(&plan, &student));
    CU_ASSERT(bm_form_cost(first.node, plan.layers[0].form) <
              bm_form_cost(first.node, first.form) / 4);
    CU_ASSERT(plan.layers[1].form.branches == kept.branches &&
              plan.layers[1].form.length == kept.length);
}

/* Samples of one random pixel. */
static struct bm_samples make_samples(int count, uint64_t seed)
{
    struct bm_random random = {seed};
    int32_t *pick = BM_NEW(ctx, int32_t, (size_t)count);
    uint8_t *pixels = BM_NEW(ctx, uint8_t, (size_t)count);
    for (int i = 0; i < count; i++) {
        pick[i] = i;
        pixels[i] = (uint8_t)bm_random_bits(&random);
    }
    return (struct bm_samples){.count = count,
                               .pick = pick,
                               .pixels = pixels,
                               .labels = pick,
                               .feed = {.height = 1, .width = 1, .channels = 1}};
}

static int in_common(const struct bm_samples *a, const struct bm_samples *b)
{
    int count = 0;
    for (int i = 0; i < a->count && a->pixels == b->pixels; i++)
        for (int k = 0; k < b->count; k++)
            count += a->pick[i] == b->pick[k];
    return count;
}

static bool is_disjoint(const struct bm_split *s)
{
    return s->choose.count && s->report.count && !in_common(&s->train, &s->choose) &&
           !in_common(&s->train, &s->report) && !in_common(&s->choose, &s->report);
}

TEST(a_rewrite_chooses_on_what_training_held_out)
{
    struct bm_graph *g = parse(networks[3]);
    struct bm_dataset data = {make_samples(300, 1), make_samples(50, 2)};
    struct bm_split trained, split;
    REQUIRE(g && bm_split_for_training(g, &(struct bm_train_options){.data = &data, .seed = 5},
                                       &trained));
    REQUIRE(bm_split_for_rewrite(g, &data, NULL, 6, &split));
    CU_ASSERT(is_disjoint(&split) && split.report.count == 50);
    CU_ASSERT(split.choose.count == 30 && in_common(&split.choose, &trained.choose) == 30);

    data.train = make_samples(300, 3); /* not the data that the record speaks of */
    REQUIRE(bm_split_for_rewrite(g, &data, NULL, 6, &split));
    CU_ASSERT(is_disjoint(&split) && in_common(&split.choose, &data.test) == 25);
}

TEST(a_model_that_comes_trained_gets_no_record)
{
    struct bm_graph *g = parse(networks[3]);
    struct bm_dataset data = {.train = make_samples(300, 1)};
    struct bm_split split;
    REQUIRE(g && g_tree_remove(g->metadata, BM_META_UNTRAINED));
    REQUIRE(bm_split_for_training(g, &(struct bm_train_options){.data = &data, .seed = 5}, &split));
    CU_ASSERT(!g_tree_lookup(g->metadata, BM_META_VALIDATION));
    CU_ASSERT(bm_split_for_rewrite(g, &data, NULL, 5, &split) && is_disjoint(&split));
}
