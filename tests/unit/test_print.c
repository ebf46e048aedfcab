/* A dump reads back as the very same graph, and prints the same again. */
#include "backends/dot/dot.h"
#include "base/files.h"
#include "frontend/frontend.h"
#include "ir/print.h"
#include "ops/registry.h"
#include "passes/pipeline.h"
#include "tests/unit/unit.h"

static struct bm_graph *parse(struct bm_ctx *owner, const char *text)
{
    return bm_import_dsl_text(owner, "dump", text, &(struct bm_import_options){0});
}

static const char *dump(const struct bm_graph *g)
{
    GString *text = bm_string(g->ctx);
    bm_print_ir(text, g);
    return text->str;
}

static bool same_name(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

/* `twins` gives, by id, the node of the second graph for each earlier one of the first. */
static bool same_node(const struct bm_node *a, const struct bm_node *b, struct bm_node **twins)
{
    if (!b || a->op != b->op || a->n_in != b->n_in || !bm_same_type(&a->type, &b->type) ||
        !same_name(a->loc.node, b->loc.node))
        return false;
    for (int i = 0; i < a->n_in; i++)
        if (twins[a->in[i]->id] != b->in[i])
            return false;
    for (const struct bm_attr *attr = a->op->attrs; attr && attr->name; attr++)
        if (attr->kind != BM_ATTR_TENSOR && !bm_attr_equal(attr, a->attrs, b->attrs))
            return false;
    if (a->data && memcmp(a->data, b->data, bm_type_bytes(&a->type)) != 0)
        return false;
    return a->op == &bm_op_input || same_name(a->loc.op, b->loc.op);
}

static bool same_graph(const struct bm_graph *a, const struct bm_graph *b)
{
    if (a->n_ids != b->n_ids || a->n_inputs != b->n_inputs || a->n_outputs != b->n_outputs)
        return false;
    struct bm_node **twins = BM_NEW(a->ctx, struct bm_node *, (size_t)a->n_ids);
    struct bm_node *next = b->first;
    for (int i = 0; i < a->n_inputs && next; i++, next = next->next)
        twins[a->inputs[i]->id] = b->inputs[i];
    BM_FOR_NODES (n, a) {
        if (n->op != &bm_op_input && next) {
            twins[n->id] = next;
            next = next->next;
        }
        if (!same_node(n, twins[n->id], twins))
            return false;
    }
    for (int i = 0; i < a->n_outputs; i++)
        if (twins[a->outputs[i].node->id] != b->outputs[i].node ||
            strcmp(a->outputs[i].name, b->outputs[i].name) != 0)
            return false;
    return true;
}

static void expect_round_trip(struct bm_ctx *owner, const struct bm_graph *g, const char *source)
{
    const char *text = g ? dump(g) : NULL;
    const struct bm_graph *again = g ? parse(owner, text) : NULL;
    bool holds = again && same_graph(g, again) && strcmp(dump(again), text) == 0;
    if (!holds)
        printf("\nno round trip: %s\n%s", source, owner->diagnostics->str);
    CU_ASSERT(holds);
    bm_forget(owner, (struct bm_mark){0});
}

/* Dumps like this one are in users' hands: it must always read, and mean the same. */
TEST(version_1_prints_as_it_reads)
{
    static const char text[] =
        "bmn 1\n"
        "meta \"a\\x0Ab\" = '{\"k\": 1}'\n"
        "\n"
        "input serving_x_0 \"serving/x:0\": f32[2,3]\n"
        "input q: u8[2] word(bits=4, scale=0.1, zero=3)\n"
        "input: f32[3,2] = transpose(serving_x_0, perm=[1,0])\n"
        "inf.1 = f32[3,2] {-0.0, inf, -inf, 7.038531e-26, 1.4013e-45, 3.4028235e+38} @ \"inf\"\n"
        "a_b: f32[3,2] = add(input, inf.1) @ \"a\\\\\\\"'\\xFFb\" \"Add\"\n"
        "concat: f32[6,2] = concat(a_b, a_b, axis=0) @ \"\"\n"
        "n = i64[2] {-9223372036854775808, 9223372036854775807}\n"
        "payload = stored(f32[1], \"payload\")\n"
        "output \"y \xC3\xA9\" = concat\n"
        "output \"n\" = n\n"
        "output \"\" = payload\n"
        "\n"
        "# Elements in row-major order, little-endian, as base64.\n"
        "data payload \"AQDA/w==\"\n";
    const struct bm_graph *g = parse(ctx, text);
    REQUIRE(g);
    CU_ASSERT_STRING_EQUAL(dump(g), text);
    CU_ASSERT_STRING_EQUAL(g_tree_lookup(g->metadata, "a\nb"), "{\"k\": 1}");
    CU_ASSERT_STRING_EQUAL(g->inputs[0]->loc.node, "serving/x:0");
    CU_ASSERT_EQUAL(*(const uint32_t *)g->outputs[2].node->data, 0xFFC00001);
    expect_round_trip(ctx, g, "the pinned dump");
}

TEST(constants_of_every_type_make_the_round_trip)
{
    for (int dtype = BM_F32; dtype <= BM_U64; dtype++) {
        const char *name = bm_dtype_name(dtype);
        if (!name)
            continue;
        const char *text = bm_format(ctx,
                                     "output random(%s[]), random(%s[0]), random(%s[16]), "
                                     "random(%s[17])",
                                     name, name, name, name);
        expect_round_trip(ctx, parse(ctx, text), text);
    }
}

TEST(every_operators_examples_make_the_round_trip)
{
    for (const struct bm_op *const *op = bm_ops; *op; op++)
        for (const char *const *text = (*op)->examples; text && *text; text++)
            expect_round_trip(ctx, parse(ctx, *text), *text);
}

/* Open dimensions take the sizes of the stored inputs. */
static struct bm_graph *import_shared(struct bm_ctx *owner, const char *folder)
{
    GPtrArray *given = bm_list(owner);
    for (;;) {
        const char *path = bm_format(owner, "%s/test_data_set_0/input_%u.pb", folder, given->len);
        struct bm_tensor *tensor = BM_NEW(owner, struct bm_tensor, 1);
        if (!g_file_test(path, G_FILE_TEST_EXISTS) || !bm_read_onnx_tensor(owner, path, tensor))
            break;
        g_ptr_array_add(given, &tensor->type);
    }
    struct bm_import_options options = {.given = (const struct bm_type **)given->pdata,
                                        .n_given = (int)given->len};
    return bm_import_onnx(owner, bm_join_path(owner, folder, "model.onnx"), &options);
}

TEST(shared_models_make_the_round_trip)
{
    static const char *const kinds[] = {"models", "cases"};
    const char *top = g_getenv("SRCDIR");
    const char *shared = g_getenv("SHARED");
    shared = shared ? shared : bm_format(ctx, "%s/../shared", top ? top : ".");
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const char *folder = bm_join_path(ctx, shared, kinds[i]);
        g_autoptr(GDir) models = g_dir_open(folder, 0, NULL);
        if (!models)
            printf("SKIP: %s is absent\n", folder);
        for (const char *name; models && (name = g_dir_read_name(models));) {
            const char *path = bm_join_path(ctx, folder, name);
            if (!g_file_test(path, G_FILE_TEST_IS_DIR))
                continue;
            struct bm_ctx *owner = bm_ctx_new();
            struct bm_graph *g = import_shared(owner, path);
            expect_round_trip(owner, g, path);
            if (g)
                expect_round_trip(owner, bm_simplify(g) ? g : NULL, path);
            bm_ctx_free(owner);
        }
    }
}

TEST(names_stay_text_in_a_picture)
{
    const struct bm_graph *g =
        parse(ctx, "input x 'a\"]; b \\\\N &lt;\\x0A\\xFF': f32[2]; output -x");
    REQUIRE(g);
    GString *picture = bm_string(ctx);
    bm_print_dot(picture, g, "net\\");
    CU_ASSERT(g_str_has_prefix(picture->str, "digraph \"net\\\\\" {\n"));
    CU_ASSERT(strstr(picture->str, "label=\"a\\\"]; b \\\\N &amp;lt; \xEF\xBF\xBD\"];\n") != NULL);
    CU_ASSERT(strstr(picture->str, "n0 -> n1 [label=\" f32[2]\"];\n") != NULL);
}
