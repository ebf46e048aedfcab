/* The MLUTNet rewrite's promises: the paper's wiring, and an integer model that computes what was
 * trained. */
#include "base/random.h"
#include "exec/interpret.h"
#include "frontend/frontend.h"
#include "ops/integer/binary.h"
#include "passes/pipeline.h"
#include "rewrite/mlutnet_shape.h"
#include "tests/unit/unit.h"
#include "train/autodiff.h"

static const struct bm_calibration unit_inputs = {.has_input_range = true, .input_max = 1};

static struct bm_graph *parse(const char *text)
{
    return bm_import_dsl_text(ctx, "net", text, &(struct bm_import_options){0});
}

static struct bm_graph *shaped(const char *text, struct bm_mlutnet_options mlutnet)
{
    struct bm_rewrite_options options = {.mlutnet = mlutnet};
    struct bm_mlutnet_plan plan;
    struct bm_graph *g = parse(text);
    if (!g || !bm_tidy(g) || !bm_mlutnet_plan(&plan, g, &options, &unit_inputs))
        return NULL;
    g = bm_mlutnet_shape(ctx, &plan);
    return g && bm_simplify(g) ? g : NULL;
}

static const float *respond(const struct bm_graph *g, void **inputs)
{
    return bm_interpret(ctx, g, bm_host_isa(), 1, inputs).outputs[0];
}

/* For `depth` linear layers of 4 neurons in 4 parts: a row for each output, with a 1 for each input
 * that moves it. */
static const char *reach(int depth, enum bm_connection connection)
{
    const struct bm_graph *g =
        shaped(bm_format(ctx, "input x: f32[1,4]; output x - fc(4) * %d", depth),
               (struct bm_mlutnet_options){4, .connection = connection});
    if (!g)
        return "";
    void **inputs = bm_new_inputs(ctx, g, 1);
    for (ptrdiff_t i = 0; i < 4; i++)
        ((float *)inputs[0])[5 * i] = 1; /* sample i is input i alone */
    const float *y = respond(g, inputs);
    char *rows = bm_format(ctx, ".... .... .... ....");
    for (int input = 0; input < 4; input++)
        for (int output = 0; output < 4; output++)
            rows[5 * output + input] = y[4 * input + output] != 0 ? '1' : '0';
    return rows;
}

TEST(sub_layers_read_alternate_neighbours)
{
    CU_ASSERT_STRING_EQUAL(reach(1, BM_CONNECT_NEIGHBOUR), "1000 0100 0010 0001");
    CU_ASSERT_STRING_EQUAL(reach(2, BM_CONNECT_NEIGHBOUR), "1000 1100 0110 0011");
    CU_ASSERT_STRING_EQUAL(reach(3, BM_CONNECT_NEIGHBOUR), "1100 1110 0111 0011");
    CU_ASSERT_STRING_EQUAL(reach(6, BM_CONNECT_NEIGHBOUR), "1110 1111 1111 1111");
    CU_ASSERT_STRING_EQUAL(reach(7, BM_CONNECT_NEIGHBOUR), "1111 1111 1111 1111");
    CU_ASSERT_STRING_EQUAL(reach(1, BM_CONNECT_FULL), "1000 0100 0010 0001");
    CU_ASSERT_STRING_EQUAL(reach(2, BM_CONNECT_FULL), "1111 1111 1111 1111");
}

static void **random_inputs(const struct bm_graph *g)
{
    struct bm_random random = {5};
    void **inputs = bm_new_inputs(ctx, g, 1);
    for (int64_t i = 0; i < bm_type_count(&g->inputs[0]->type); i++)
        ((float *)inputs[0])[i] = bm_random_uniform(&random);
    return inputs;
}

TEST(a_split_layer_starts_from_the_blocks_of_the_original)
{
    const struct bm_graph *g = shaped(
        "input x: f32[1,3]\n"
        "output x - fc(3, weight=f32[3,3] {1, 2, 3, 4, 5, 6, 7, 8, 9}, bias=f32[3] {0, 0, 1})",
        (struct bm_mlutnet_options){.parts = 2});
    REQUIRE(g);
    void **inputs = bm_new_inputs(ctx, g, 1);
    memcpy(inputs[0], (const float[]){1, 10, 100}, 3 * sizeof(float));
    const float *y = respond(g, inputs);
    CU_ASSERT(y[0] == 21 && y[1] == 54 && y[2] == 901);
}

/* Batch norm as training might leave it: gains of either sign, and offsets of any size. */
static void stir_norms(struct bm_graph *g)
{
    struct bm_random random = {7};
    BM_FOR_NODES (n, g) {
        bool is_norm = n->n_in == 2 && n->in[1]->data && n->in[0]->op == &bm_op_fconv;
        if (!is_norm)
            continue;
        int64_t count = bm_type_count(&n->in[1]->type);
        float *gains = BM_NEW(ctx, float, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            gains[i] = bm_random_normal(&random);
        n->in[1]->data = gains;
    }
}

static void check_hardening(const char *text, struct bm_mlutnet_options mlutnet, int layers)
{
    mlutnet.binary = true;
    struct bm_graph *soft = shaped(text, mlutnet);
    REQUIRE(soft);
    stir_norms(soft);
    const struct bm_graph *hard = bm_mlutnet_harden(soft);
    REQUIRE(hard);
    BM_FOR_NODES (n, hard)
        layers -= bm_is_binary(n);
    CU_ASSERT_EQUAL(layers, 0);

    void **inputs = random_inputs(soft);
    const float *expected = respond(soft, inputs), *got = respond(hard, inputs);
    float largest = 0, error = 0;
    for (int64_t i = 0; i < bm_type_count(&soft->outputs[0].node->type); i++) {
        largest = fmaxf(largest, fabsf(expected[i]));
        error = fmaxf(error, fabsf(got[i] - expected[i]));
    }
    CU_ASSERT(largest > 1 && error < largest / 50); /* the last gains keep 7 bits */
}

TEST(the_integer_model_is_the_one_that_was_trained)
{
    const char *mlp =
        "input x: f32[1,37]; output x - fc(23) - relu - dropout - fc(19) - tanh - fc(5)";
    const char *cnn = "input x: f32[1,3,8,8]\n"
                      "output x - conv(10, 3, pad=1) - batchnorm - relu - maxpool(2)"
                      "  - conv(7, 3, pad=1) - relu - fc(4)";
    check_hardening(mlp, (struct bm_mlutnet_options){0}, 3);
    check_hardening(mlp, (struct bm_mlutnet_options){.parts = 2, .input_bits = 8}, 3);
    check_hardening(mlp, (struct bm_mlutnet_options){3, .connection = BM_CONNECT_FULL}, 3);
    check_hardening(cnn, (struct bm_mlutnet_options){3, .split_layers = "all"}, 3);
    check_hardening(cnn, (struct bm_mlutnet_options){2, .binary_layers = "conv2,fc1"}, 2);
}

static void check_gradient(const char *attrs, const float *expected)
{
    struct bm_graph *g = parse(bm_format(ctx, "input x: f32[5]; output binarise(x, %s)", attrs));
    REQUIRE(g);
    struct bm_node *y = g->outputs[0].node;
    REQUIRE(
        bm_differentiate(g, y, bm_const_fill(g, y->type, 2), 1, g->inputs, &g->outputs[0].node));
    bm_sweep(g);
    float x[] = {-2, 0, 1, 2.5F, 3};
    const float *dx = respond(g, (void *[]){x});
    for (size_t i = 0; i < G_N_ELEMENTS(x); i++)
        CU_ASSERT_DOUBLE_EQUAL(dx[i], expected[i], 1e-6);
}

TEST(gradients_pass_straight_through)
{
    check_gradient("at=1.0, width=2.0", (const float[]){0, 0.5F, 1, 0.25F, 0});
    check_gradient("low=-1.0", (const float[]){2, 2, 2, 2, 2});
}
