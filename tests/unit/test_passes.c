/* Passes and rebatching. Each tests/passes/NAME.ir goes through the pass NAME, must print as
 * NAME.expected, and must compute what it did before. */
#include "exec/compare.h"
#include "frontend/frontend.h"
#include "ir/print.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "tests/unit/unit.h"

static const struct bm_import_options no_options;

/* The same numbers, between -1 and 1, however they are divided into runs. */
static struct bm_runs run(const struct bm_graph *g, int count)
{
    void **inputs = bm_new_inputs(ctx, g, count);
    for (int i = 0; i < g->n_inputs; i++)
        for (int64_t k = 0; k < count * bm_type_count(&g->inputs[i]->type); k++)
            ((float *)inputs[i])[k] = (float)sin((double)(k * k + i + 1));
    return bm_interpret(ctx, g, bm_host_isa(), count, inputs);
}

static void check_pass(const struct bm_pass *pass, const char *stem)
{
    struct bm_graph *before = bm_import_dsl(ctx, bm_format(ctx, "%s.ir", stem), &no_options);
    REQUIRE(before);
    struct bm_graph *after = bm_graph_clone(ctx, before);
    REQUIRE(bm_run_pass(after, pass));
    struct bm_runs expected = run(before, 2), got = run(after, 2);
    CU_ASSERT_EQUAL(bm_compare(before, &expected, &got).distant_runs, 0);

    GString *text = bm_string(ctx);
    bm_print_ir(text, after);
    g_autofree char *wanted = NULL;
    bool is_same = g_file_get_contents(bm_format(ctx, "%s.expected", stem), &wanted, NULL, NULL) &&
                   strcmp(text->str, wanted) == 0;
    if (!is_same)
        g_printerr("--- %s gives:\n%s---\n", pass->name, text->str);
    CU_ASSERT(is_same);
}

TEST(passes_give_the_expected_graph_and_keep_its_results)
{
    const char *source = g_getenv("SRCDIR");
    int checked = 0;
    for (const struct bm_pass *const *pass = bm_passes; *pass; pass++) {
        const char *stem =
            bm_format(ctx, "%s/tests/passes/%s", source ? source : ".", (*pass)->name);
        if (g_file_test(bm_format(ctx, "%s.ir", stem), G_FILE_TEST_EXISTS)) {
            check_pass(*pass, stem);
            checked++;
        }
    }
    CU_ASSERT(checked >= 12);
}

static struct bm_graph *parse(const char *text)
{
    return bm_import_dsl_text(ctx, "test.bmn", text, &no_options);
}

/* One run on three batches must equal three runs on one, and so must the graph brought back. */
static void check_rebatch(const char *text)
{
    struct bm_graph *g = parse(text);
    REQUIRE(g);
    int64_t batch = g->inputs[0]->type.dim[0];
    struct bm_graph *wide = bm_rebatch(ctx, g, 3 * batch);
    REQUIRE(wide && bm_finish_stage(wide, "rebatch"));
    struct bm_graph *back = bm_rebatch(ctx, wide, batch);
    REQUIRE(back);
    CU_ASSERT_EQUAL(wide->outputs[0].node->type.dim[0], 3 * batch);
    struct bm_runs expected = run(g, 3), at_once = run(wide, 1), again = run(back, 3);
    at_once.count = 3;
    CU_ASSERT_EQUAL(bm_compare(g, &expected, &at_once).distant_runs, 0);
    CU_ASSERT_EQUAL(bm_compare(g, &expected, &again).distant_runs, 0);
}

TEST(rebatch_follows_samples_through_reshapes_and_transposes)
{
    check_rebatch("input x: f32[2,3,4]; w = random(f32[4,5]); b = random(f32[5]);"
                  "output reshape(fconv(reshape(x, shape=[6,4]), w, b), shape=[2,15])");
    check_rebatch("input x: f32[2,3,4]; t = transpose(x, perm=[1,0,2]); c = f32[1,2,4] {7};"
                  "output reshape(reduce_sum(concat(t, c, axis=0), axes=[0]), shape=[2,4])");
}

TEST(rebatch_lets_one_sample_use_its_first_axis)
{
    check_rebatch("input x: f32[1,6]; m = transpose(reshape(x, shape=[2,3]), perm=[1,0]);"
                  "c = random(f32[3,1]); i = i64[2] {2, 0};"
                  "output reshape(gather(softmax(add(m, c), axis=0), i, axis=0), shape=[4])");
}

TEST(rebatch_names_the_node_that_mixes_samples)
{
    struct bm_graph *g = parse("input x: f32[2,3]; across = softmax(x, axis=0); output across");
    REQUIRE(g);
    CU_ASSERT_PTR_NULL(bm_rebatch(ctx, g, 4));
    ASSERT_ERROR("across");
    ASSERT_ERROR("mixes samples");
    g = parse("input x: f32[2,3]; c = f32[2,1] {1, 2}; uneven = add(x, c); output uneven");
    REQUIRE(g);
    CU_ASSERT_PTR_NULL(bm_rebatch(ctx, g, 4));
    ASSERT_ERROR("uneven");
}

TEST(indices_out_of_range_at_run_time_stay_in_the_tensor)
{
    struct bm_graph *g = parse("input i: i64[4]; x = f32[3] {10, 20, 30}; output gather(x, i)");
    REQUIRE(g);
    int64_t indices[] = {INT64_MIN, -1, 1, INT64_MAX};
    const float *y = bm_interpret(ctx, g, bm_host_isa(), 1, (void *[]){indices}).outputs[0];
    CU_ASSERT(y[0] == 10 && y[1] == 30 && y[2] == 20 && y[3] == 30);
}
