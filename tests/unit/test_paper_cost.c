/* The BM paper's Tables 1, 2 and 5, from layers that the DSL builds. */
#include "base/files.h"
#include "frontend/frontend.h"
#include "ops/paper_cost.h"
#include "tests/unit/unit.h"

/* Of the one layer in `text`; zeros if there is none. */
static struct bm_paper_cost cost_of(const char *text)
{
    const char *path = bm_join_path(ctx, bm_temp_folder(ctx), "layer.bmn");
    const struct bm_graph *g = bm_write_file(ctx, path, text, strlen(text))
                                   ? bm_import_dsl(ctx, path, &(struct bm_import_options){0})
                                   : NULL;
    for (const struct bm_node *n = g ? g->first : NULL; n; n = n->next)
        if (n->op->traits & BM_LAYER)
            return bm_paper_cost(n);
    return (struct bm_paper_cost){0};
}

TEST(table_1)
{
    enum { F = 7, K = 3, C = 5, L = 11, M = 13, LM = L * M, N = K * K * C };
    static const struct bm_paper_cost printed = {
        {(int64_t)F * LM, 0, 0, (int64_t)F * N * LM, 0, (int64_t)F * N * LM},
        {(int64_t)F * LM, 4L * F * LM, (int64_t)C * LM, 2L * F * (N + 2) * LM,
         2L * F * (N - 1) * LM, 0}};
    struct bm_paper_cost cost =
        cost_of("input x: f32[1, 5, 11, 13]; output x - conv(7, 3, 3, pad=1)");
    CU_ASSERT(memcmp(&cost, &printed, sizeof cost) == 0);
}

TEST(table_2)
{
    const int64_t p = 17, q = 6;
    const struct bm_paper_cost printed = {{q, 0, 0, q * p, 0, q * p},
                                          {q, 4 * q, p, 2 * q * (p + 2), 2 * q * (p - 1), 0}};
    struct bm_paper_cost cost = cost_of("input x: f32[1, 17]; output x - fc(6)");
    CU_ASSERT(memcmp(&cost, &printed, sizeof cost) == 0);
}

TEST(table_5)
{
    static const struct row {
        int filters, channels, kernel;
        double ratios[BM_PRICES];
    } rows[24] = {
        {16, 1, 1, {0.16, 0.21, 0.22}},  {16, 16, 1, {1.14, 0.89, 0.80}},
        {32, 1, 1, {0.17, 0.22, 0.23}},  {32, 32, 1, {1.64, 1.20, 1.02}},
        {64, 1, 1, {0.17, 0.23, 0.23}},  {64, 64, 1, {2.11, 1.45, 1.18}},
        {128, 1, 1, {0.17, 0.23, 0.23}}, {128, 128, 1, {2.45, 1.62, 1.28}},
        {256, 1, 1, {0.17, 0.23, 0.23}}, {256, 256, 1, {2.67, 1.72, 1.34}},
        {512, 1, 1, {0.17, 0.23, 0.23}}, {512, 512, 1, {2.80, 1.77, 1.37}},
        {16, 1, 3, {1.02, 0.99, 0.87}},  {16, 16, 3, {2.50, 1.64, 1.29}},
        {32, 1, 3, {1.03, 1.01, 0.89}},  {32, 32, 3, {2.70, 1.73, 1.34}},
        {64, 1, 3, {1.03, 1.02, 0.89}},  {64, 64, 3, {2.81, 1.78, 1.37}},
        {128, 1, 3, {1.04, 1.03, 0.91}}, {128, 128, 3, {2.87, 1.81, 1.39}},
        {256, 1, 3, {1.04, 1.03, 0.90}}, {256, 256, 3, {2.90, 1.82, 1.39}},
        {512, 1, 3, {1.04, 1.03, 0.90}}, {512, 512, 3, {2.92, 1.83, 1.40}},
    };
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        struct bm_paper_cost cost = cost_of(
            bm_format(ctx, "input x: f32[1, %d, 4, 4]; output x - conv(%d, %d, pad=\"same\")",
                      row->channels, row->filters, row->kernel));
        /* The printed 0.91 is out of line with the rows on both sides, and with Table 4. */
        bool has_misprint = row->filters == 128 && row->channels == 1 && row->kernel == 3;
        for (int price = 0; price < BM_PRICES; price++) {
            double ratio = bm_paper_ratio(&cost, (enum bm_price)price);
            if (has_misprint && price == BM_LATENCY)
                CU_ASSERT_DOUBLE_EQUAL(ratio, 0.896, 0.001)
            else
                CU_ASSERT_DOUBLE_EQUAL(ratio, row->ratios[price], 0.01)
        }
    }
}
