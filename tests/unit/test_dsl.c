/* The DSL's features, against shapes, names and numbers that are worked out here. */
#include "frontend/frontend.h"
#include "ir/print.h"
#include "ops/math/math.h"
#include "tests/unit/unit.h"

#define IMAGE "input x: f32[1,4,8,6]\n"
#define SQUARE "x = f32[1,1,2,2] {1, 2, 3, 4}\n"

static struct bm_graph *parse_with(const char *text, struct bm_import_options options)
{
    return bm_import_dsl_text(ctx, "net.bmn", text, &options);
}

static struct bm_graph *parse(const char *text)
{
    return parse_with(text, (struct bm_import_options){0});
}

static void expect_text(const char *got, const char *expected, const char *source)
{
    if (g_strcmp0(got, expected) != 0)
        printf("\n%s\ngives %s, not %s\n", source, got ? got : "nothing", expected);
    CU_ASSERT(g_strcmp0(got, expected) == 0);
}

static const char *output_type(const struct bm_graph *g)
{
    return g ? bm_full_type_text(ctx, &g->outputs[0].node->type) : NULL;
}

static void expect_type(const char *text, const char *type)
{
    expect_text(output_type(parse(text)), type, text);
}

/* For programs without inputs, which fold to a constant. */
static void expect_values(const char *text, const char *values)
{
    const struct bm_graph *g = parse(text);
    REQUIRE(g);
    const struct bm_node *y = g->outputs[0].node;
    GString *got = bm_string(ctx);
    for (int64_t i = 0; y->data && i < bm_type_count(&y->type); i++)
        g_string_append_printf(got, "%s%.4g", i ? " " : "",
                               bm_load_real(y->data, y->type.dtype, i));
    expect_text(got->str, values, text);
}

/* The names of the computed nodes, in order, each run of one name given once. */
static void expect_names(const char *text, const char *names)
{
    const struct bm_graph *g = parse(text);
    REQUIRE(g);
    GString *got = bm_string(ctx);
    const char *last = NULL;
    BM_FOR_NODES (n, g) {
        if (n->n_in == 0 || g_strcmp0(n->loc.node, last) == 0)
            continue;
        g_string_append_printf(got, "%s%s", last ? " " : "", n->loc.node);
        last = n->loc.node;
    }
    expect_text(got->str, names, text);
}

static const char *dump(const struct bm_graph *g)
{
    GString *text = bm_string(ctx);
    if (g)
        bm_print_ir(text, g);
    return text->str;
}

static void expect_same_graph(const char *text, const char *plain)
{
    const struct bm_graph *expected = parse(plain);
    REQUIRE(expected);
    expect_text(dump(parse(text)), dump(expected), text);
}

TEST(integer_arithmetic_is_pythons)
{
    expect_values("output i64[6] {1 + 2 * 3, 7 // 2, -7 // 2, -7 % 3, 12 / 4, 10 - 3 - 2}",
                  "7 3 -4 2 3 5");
    expect_values("output f32[2] {7 / 2, 1e-1}", "3.5 0.1");
    expect_values("output bool[4] {1 < 2 && 2 <= 1, !0 || 1 // 0, [1, 2] == [1, 2.0], 'a' != 'a'}",
                  "0 1 1 0");
    expect_values("l = [5] * 2 + range(1, 4); output i64[3] {len(l), l[1], l[-1]}", "5 5 3");
}

TEST(blocks_take_defaults_names_and_the_rest)
{
    expect_values("block f(a, b=a + 1, *c) = a * 100 + b * 10 + len(c)\n"
                  "output i64[3] {f(1), f(1, b=5), f(1, 2, 0, 0, 0)}",
                  "120 150 123");
    expect_values("output i64[] {f(5)}\n"
                  "block f(n) {\n if n == 0 { return 1 }\n else { return n * f(n - 1) }\n}",
                  "120");
    expect_values("n = 0; block f(x) { n = 9; return x }\n"
                  "for i in [1, 2, 3] { n = n * 10 + f(i) }; output i64[] {n}",
                  "123");
    expect_values(SQUARE "block twice(x, f) = x - f - f; output x - twice(neg)", "1 2 3 4");
}

TEST(a_users_block_hides_a_layer_but_not_from_the_prelude)
{
    expect_values(SQUARE "block relu(x) = x * 2; output x - relu", "2 4 6 8");
    expect_type(IMAGE "block len(x) = 0; none = 3; output x - conv(2, 3)", "f32[1,2,6,4]");
}

TEST(no_word_is_reserved)
{
    expect_values("input = f32[] {2}; dim: f32[] = input * 3; in = dim; output = in\noutput output",
                  "6");
}

TEST(chains_repeat_branch_and_subtract)
{
    expect_values(SQUARE "block step(x, k=1) = x + k; output x - (step - step(10)) * 2 - 0 * step",
                  "23 24 25 26");
    expect_values(SQUARE "output x - (neg + identity + identity)", "1 2 3 4");
    expect_values(SQUARE "y = x * 3; output (y - x - 1) / 2", "0.5 1.5 2.5 3.5");
    expect_values(SQUARE "output x - concat(-x) - flatten", "1 2 3 4 -1 -2 -3 -4");
}

TEST(layers_have_their_shapes)
{
    expect_type(IMAGE "output x - conv(5, 3, 1)", "f32[1,5,6,6]");
    expect_type(IMAGE "output x - conv(6, 3, stride=2, pad=\"same\", groups=2)", "f32[1,6,4,3]");
    expect_type(IMAGE "output x - conv(5, 3, dilation=[2, 1], pad=[1, 0])", "f32[1,5,6,4]");
    expect_type(IMAGE "output x - conv(5, [1, 1], pad=[1, 0, 2, 4], bias=false)", "f32[1,5,11,10]");
    expect_type(IMAGE "output x - deconv(2, 3, stride=2, pad=1, output_pad=1)", "f32[1,2,16,12]");
    expect_type(IMAGE "output x - deconv(6, 3, stride=2, pad='same', groups=2)", "f32[1,6,16,12]");
    expect_type(IMAGE "output x - maxpool(3, stride=1, pad=1)", "f32[1,4,8,6]");
    expect_type(IMAGE "output x - avgpool(4, 2) - batchnorm - dropout", "f32[1,4,2,3]");
    expect_type(IMAGE "output x - global_avgpool - fc(7) - batchnorm - log_softmax", "f32[1,7]");
    expect_type(IMAGE "output x - upsample(2, 3) - concat(x - upsample(2, 3))", "f32[1,8,16,18]");
    expect_type("input x: f32[2,3,20]; output x - conv(4, 5) - maxpool(2)", "f32[2,4,8]");
    expect_type("input x: f32[1,1,4,4,4]; output x - conv(2, 3) - global_maxpool",
                "f32[1,2,1,1,1]");
}

TEST(layers_compute_what_pytorchs_do)
{
    expect_values(SQUARE "output x - conv(1, 1, 2, weight=f32[1,1,1,2] {10, 1}, bias=f32[1] {0.5})",
                  "12.5 34.5");
    expect_values(SQUARE "output x - conv(1, 2, pad='same', weight=f32[1,1,2,2] {1}, bias=false)",
                  "10 6 7 4");
    expect_values(SQUARE "output x - deconv(1, 1, 2, stride=[1, 2], weight=f32[1,1,1,2] {1, 10})",
                  "1 10 2 20 3 30 4 40");
    expect_values(SQUARE "output x - fc(2, weight=f32[2,4] {1, 0, 0, 0, 0, 0, 1, 1})", "1 7");
    expect_values(SQUARE "output x - maxpool(2, 1)", "3 4");
    expect_values(SQUARE "output x - avgpool(2, pad=1)", "0.25 0.5 0.75 1");
    expect_values(SQUARE "output x - avgpool(2, stride=1, pad='same')", "2.5 3 3.5 4");
    expect_values(SQUARE "output x - upsample(1, 2)", "1 1 2 2 3 3 4 4");
    expect_values(SQUARE "output x - upsample(1, 2, mode='linear')", "1 1.25 1.75 2 3 3.25 3.75 4");
    expect_values(SQUARE "output x - batchnorm(0, running_mean=f32[1] {1}, running_var=f32[1] {4})",
                  "0 0.5 1 1.5");
}

TEST(activations_have_their_values)
{
    static const char *const cases[][2] = {
        {"relu", "0 2"},
        {"leaky_relu(0.5)", "-1 2"},
        {"clip(0, 1.5)", "0 1.5"},
        {"htanh", "-1 1"},
        {"elu", "-0.8647 2"},
        {"gelu", "-0.0455 1.954"},
        {"silu", "-0.2384 1.762"},
        {"hardswish", "-0.3333 1.667"},
        {"sigmoid", "0.1192 0.8808"},
        {"tanh", "-0.964 0.964"},
        {"sign", "-1 1"},
        {"softmax", "0.01799 0.982"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_values(bm_format(ctx, "output f32[1,2] {-2, 2} - %s", cases[i][0]), cases[i][1]);
}

TEST(operators_take_lists_omissions_and_several_results)
{
    expect_values(SQUARE "output Reshape(Clip(x, none, 2.5), [-1])", "1 2 2.5 2.5");
    expect_values(SQUARE "a, b = Split(x, axis=3, num_outputs=2); output b", "2 4");
    expect_type(SQUARE "output concat(x, x)", "f32[1,2,2,2]");
    expect_type(SQUARE "output concat([x, x, x], axis=0)", "f32[3,1,2,2]");
    expect_type("input q: u8[2] word(bits=4, scale=0.25, zero=3); output q",
                "u8[2] word(bits=4, scale=0.25, zero=3)");
}

TEST(layers_are_named_as_in_the_paper)
{
    expect_names(IMAGE "output x - (conv(4, 1) - relu) * 2 - fc(3, name='fc1') - fc(2) - softmax",
                 "conv1 relu1 conv2 relu2 fc1 fc2 softmax1");
    expect_names(IMAGE "y = neg(x); output (y - conv(4, 1, name='a/b')) + x", "y a/b add1");
    expect_same_graph(IMAGE "output x - conv1(3, 5, 5) - relu1 - dropout1(0.2) - fc1(9) - relu2",
                      IMAGE "output x - conv(3, 5, 5) - relu - dropout(0.2) - fc(9) - relu");
}

TEST(an_output_never_takes_the_name_of_a_different_input)
{
    const struct bm_graph *g = parse(IMAGE "x = x - relu; y = x; output x, y, 'a b' = x, neg(x)");
    REQUIRE(g && g->n_outputs == 4);
    const char *const names[] = {"output", "y", "a b", "output_3"};
    for (int i = 0; i < 4; i++)
        CU_ASSERT_STRING_EQUAL(g->outputs[i].name, names[i]);
}

TEST(other_spellings_read_the_same)
{
    static const char *const spellings[] = {
        "\xEF\xBB\xBFinput x: f32[1,4,8,6]\r\n\r\noutput x -\r\n\tconv(2, 3, pad=\"same\") - "
        "relu\r\n",
        "bmn 1\rinput x : f32 [1, 4, 8, 6,]\routput x # caf\xE9\r\r  - conv(2,\r3, pad='same') - "
        "relu",
        IMAGE "output x \xE2\x80\x93 conv(2,\xC2\xA0"
              "3, pad=\xE2\x80\x9Csame\xE2\x80\x9D)\n"
              "# a comment\n\xE2\x88\x92 relu \xC3\x97 1;;",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        expect_same_graph(spellings[i], IMAGE "output x - conv(2, 3, pad=\"same\") - relu\n");
}

TEST(a_long_chain_is_not_deep)
{
    GString *text = g_string_append(bm_string(ctx), IMAGE "output x");
    for (int i = 0; i < 5000; i++)
        g_string_append(text, "\n - relu");
    const struct bm_graph *g = parse(text->str);
    REQUIRE(g);
    CU_ASSERT_EQUAL(g->n_ids, 5001);
}

TEST(weights_follow_the_seed_and_he)
{
    const char *text = "input x: f32[1,200]; output x - fc(200) - fc(200)";
    const struct bm_graph *g = parse_with(text, (struct bm_import_options){.seed = 1});
    REQUIRE(g);
    CU_ASSERT_STRING_EQUAL(dump(g), dump(parse_with(text, (struct bm_import_options){.seed = 1})));
    CU_ASSERT_STRING_NOT_EQUAL(dump(g), dump(parse(text)));
    CU_ASSERT(g_tree_lookup(g->metadata, BM_META_UNTRAINED) != NULL);
    int layers = 0;
    BM_FOR_NODES (n, g) {
        if (!(n->op->traits & BM_LAYER))
            continue;
        const float *w = n->in[1]->data;
        double squares = 0;
        for (int i = 0; i < 200 * 200; i++)
            squares += w[i] * w[i];
        CU_ASSERT_DOUBLE_EQUAL(squares / (200 * 200), 2.0 / 200, 2e-4);
        CU_ASSERT(n->in[1]->uses == 1 && n->in[2]->uses == 1);
        layers++;
    }
    CU_ASSERT_EQUAL(layers, 2);
}

TEST(random_integers_fill_their_range)
{
    expect_values(
        "r = random(i32[200], min=-2, max=3); output Concat(ReduceMin(r), ReduceMax(r), axis=0)",
        "-2 3");
}

TEST(forms_are_recorded)
{
    const struct bm_graph *g =
        parse(IMAGE "output x - conv(2, 1) - conv(2, 1, branches=2, keep=0.1) - fc(4, bm=true)\n"
                    "  - fc(4, partition=2, binary=true, name='a\"b')");
    REQUIRE(g);
    expect_text(
        g_tree_lookup(g->metadata, BM_META_FORMS),
        "{\"conv2\": {\"bm\": true, \"branches\": 2, \"keep\": 0.1}, \"fc1\": {\"bm\": true}, "
        "\"a\\\"b\": {\"partition\": 2, \"binary\": true}}",
        "forms");
    g = parse(IMAGE "output x - fc(2)");
    CU_ASSERT(g && !g_tree_lookup(g->metadata, BM_META_FORMS));
}

static GHashTable *one_entry(const char *name, const void *value)
{
    GHashTable *table = bm_table(ctx, g_str_hash, g_str_equal);
    g_hash_table_insert(table, (void *)name, (void *)value);
    return table;
}

TEST(options_set_sizes_and_bind_inputs)
{
    const char *text = "dim n = 3; input x: f32[batch, w]; output x - fc(n * w)";
    struct bm_import_options options = {.dims = one_entry("w", &(int64_t){5})};
    expect_text(output_type(parse_with(text, options)), "f32[1,15]", "--dim");
    options = (struct bm_import_options){.dims = one_entry("n", &(int64_t){2}),
                                         .shapes = one_entry("x", &BM_INTS(7, 4))};
    expect_text(output_type(parse_with(text, options)), "f32[7,8]", "--input-shape");

    const struct bm_type *fed = &BM_TYPE(BM_F32, 2, 9);
    options = (struct bm_import_options){.given = &fed, .n_given = 1};
    expect_text(output_type(parse_with(text, options)), "f32[2,27]", "a file given to run");

    struct bm_tensor shape = {BM_TYPE(BM_F32, 2), (const float[]){3, 2}};
    options = (struct bm_import_options){.bound = one_entry("s", &shape)};
    const struct bm_graph *g =
        parse_with("input x: f32[6]; input s: i64[2]; output Reshape(x, s)", options);
    expect_text(output_type(g), "f32[3,2]", "--bind");
    CU_ASSERT(g && g->n_inputs == 1);

    options = (struct bm_import_options){.dims = one_entry("bach", &(int64_t){5})};
    CU_ASSERT(!parse_with("input x: f32[batch]; output x", options));
    ASSERT_ERROR("net.bmn: error: --dim names 'bach', but the model has no such dimension\n"
                 "  note: did you mean 'batch'?");
}

static void expect_example(const char *name, const char *input, const char *output, int layers,
                           int64_t weights)
{
    const char *top = g_getenv("SRCDIR");
    const char *path = bm_format(ctx, "%s/examples/%s.bmn", top ? top : ".", name);
    const struct bm_graph *g = bm_import_dsl(ctx, path, &(struct bm_import_options){0});
    REQUIRE(g);
    expect_text(bm_type_text(ctx, &g->inputs[0]->type), input, name);
    expect_text(output_type(g), output, name);
    BM_FOR_NODES (n, g) {
        bool is_layer = n->op->traits & BM_LAYER;
        layers -= is_layer;
        for (int i = 1; i < n->n_in && (is_layer || n->op == &bm_op_batch_norm); i++)
            weights -= bm_type_count(&n->in[i]->type);
    }
    CU_ASSERT_EQUAL(layers, 0);
    CU_ASSERT_EQUAL(weights, 0);
}

/* The weights and biases of a conv with a k by k kernel; with k = 1, of an fc layer too. */
static int64_t layer(int64_t in, int64_t out, int64_t k)
{
    return (in * k * k + 1) * out;
}

/* Two bottlenecks and a shortcut; a batch norm holds four numbers for each channel. */
static int64_t resnet_stage(int64_t in, int64_t inner, int64_t outer)
{
    return 4 * in + layer(in, inner, 1) + layer(in, outer, 1) + 4 * outer + layer(outer, inner, 1) +
           2 * (8 * inner + layer(inner, inner, 3) + layer(inner, outer, 1));
}

static int64_t unet_level(int64_t in, int64_t out)
{
    return layer(in, out, 3) + layer(out, out, 3) + 8 * out;
}

TEST(the_examples_are_the_papers_networks)
{
    const char *mnist = "f32[1,1,28,28]";
    const char *mrz = "f32[1,1,21,17]";
    expect_example("cnn1", mnist, "f32[1,10]", 2, layer(1, 30, 5) + layer(30 * 24 * 24, 10, 1));
    expect_example("cnn2", mnist, "f32[1,10]", 4,
                   layer(1, 40, 5) + layer(40, 40, 5) + layer(40 * 8 * 8, 200, 1) +
                       layer(200, 10, 1));
    expect_example("cnn3", mrz, "f32[1,37]", 4,
                   layer(1, 8, 3) + layer(8, 30, 5) + layer(30, 30, 5) + layer(30 * 11 * 7, 37, 1));
    expect_example("cnn4", mrz, "f32[1,37]", 7,
                   layer(1, 8, 3) + layer(8, 8, 5) + layer(8, 8, 3) + layer(8, 12, 5) +
                       layer(12, 12, 3) + layer(12, 12, 1) + layer(12 * 7 * 3, 37, 1));
    expect_example("mlp", mnist, "f32[1,10]", 4, 3 * layer(784, 784, 1) + layer(784, 10, 1));
    expect_example("unet", "f32[1,1,128,128]", "f32[1,1,128,128]", 11,
                   unet_level(1, 16) + unet_level(16, 32) + unet_level(32, 64) +
                       unet_level(64 + 32, 32) + unet_level(32 + 16, 16) + layer(16, 1, 1));
    int64_t resnet = layer(3, 16, 3) + resnet_stage(16, 16, 64) + resnet_stage(64, 64, 128) +
                     resnet_stage(128, 128, 256) + 4 * INT64_C(256) + layer(256, 10, 1);
    CU_ASSERT_EQUAL(resnet / 10000, 57);
    expect_example("resnet22", "f32[1,3,32,32]", "f32[1,10]", 22 + 1, resnet);
}
