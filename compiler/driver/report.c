/* bmcc report: gathers the costs as JSON, and prints either that or a table of it. */
#include <jansson.h>
#include <stdio.h>

#include "backends/c/emit.h"
#include "backends/verilog/verilog.h"
#include "base/text.h"
#include "driver/commands.h"
#include "driver/model.h"
#include "ops/cost.h"
#include "ops/integer/binary.h"

enum total { NO_TOTAL, SUM, LARGEST };

/* A column that no row has is left out. Those with a total hold whole numbers. */
static const struct column {
    const char *key, *heading;
    enum total total;
} columns[] = {
    {"name", "layer", NO_TOTAL},
    {"kind", "kind", NO_TOTAL},
    {"arithmetic", "form", NO_TOTAL},
    {"output", "output", NO_TOTAL},
    {"groups", "groups", NO_TOTAL},
    {"weights", "weights", SUM},
    {"multiplies", "multiplies", SUM},
    {"additions", "additions", SUM},
    {"maxima", "maxima", SUM},
    {"branches", "branches", SUM},
    {"products_per_branch", "products/branch", NO_TOTAL},
    {"lanes", "lanes", SUM},
    {"cycles", "cycles", LARGEST},
    {"memory_bits", "memory bits", SUM},
};
enum { TEXT_COLUMNS = 4, COLUMNS = G_N_ELEMENTS(columns) };

static void set_count(json_t *row, const char *key, int64_t count)
{
    json_object_set_new(row, key, json_integer(count));
}

static void set_ratio(json_t *row, int64_t products, int64_t branches)
{
    if (branches)
        json_object_set_new(row, "products_per_branch",
                            json_real((double)products / (double)branches));
}

static const char *arithmetic(struct bm_ctx *ctx, const struct bm_node *layer)
{
    if (layer->op == &bm_op_bmconv)
        return "BM";
    if (bm_is_binary(layer))
        return "XNOR";
    int bits = (int)layer->in[0]->type.word.bits;
    return bits ? bm_format(ctx, "int%d", bits) : "float";
}

static json_t *layer_row(struct bm_ctx *ctx, const struct bm_node *n, const struct bm_cost *cost)
{
    g_autofree char *name = g_utf8_make_valid(n->loc.node ? n->loc.node : "", -1);
    const char *kind = bm_mean_weight(n) ? "mean" : n->type.rank > 2 ? "conv" : "fc";
    json_t *row = json_pack("{ss ss ss ss}", "name", name, "kind", kind, "arithmetic",
                            arithmetic(ctx, n), "output", bm_shape_text(ctx, &n->type));
    int64_t groups = ((const struct bm_conv *)n->attrs)->groups;
    if (groups > 1 && !bm_mean_weight(n))
        set_count(row, "groups", groups);
    set_count(row, "weights", cost->weights);
    set_count(row, "multiplies", cost->multiplies);
    set_count(row, "additions", cost->additions);
    if (n->op == &bm_op_bmconv) {
        set_count(row, "maxima", cost->maxima);
        set_count(row, "branches", cost->branches);
        set_ratio(row, cost->products, cost->branches);
    }
    return row;
}

static bool add_hardware(const struct bm_options *o, const struct bm_graph *g, json_t *report)
{
    json_t *rows = json_object_get(report, "layers");
    struct bm_verilog_options options = {.name = o->name, .cycles = o->cycles, .seed = o->seed};
    const GArray *costs = bm_verilog_costs(g, &options);
    for (guint i = 0; costs && i < costs->len; i++) {
        const struct bm_stage_cost *cost = &g_array_index(costs, struct bm_stage_cost, i);
        set_count(json_array_get(rows, i), "lanes", cost->lanes);
        set_count(json_array_get(rows, i), "cycles", cost->cycles);
        set_count(json_array_get(rows, i), "memory_bits", cost->memory_bits);
    }
    return costs &&
           (!o->has_fabric ||
            json_object_set_new(report, "fabric", bm_mlut_costs(g, &options, &o->mlut)) == 0);
}

static void add_totals(json_t *total, const json_t *rows)
{
    for (const struct column *c = columns; c < columns + COLUMNS; c++) {
        for (size_t i = 0; c->total && i < json_array_size(rows); i++) {
            const json_t *cell = json_object_get(json_array_get(rows, i), c->key);
            int64_t value = json_integer_value(cell);
            int64_t so_far = json_integer_value(json_object_get(total, c->key));
            if (cell)
                set_count(total, c->key, c->total == SUM ? so_far + value : MAX(so_far, value));
        }
    }
}

static bool gather(const struct bm_options *o, const struct bm_graph *g, json_t *report)
{
    json_t *rows = json_object_get(report, "layers");
    json_t *total = json_object_get(report, "total");
    struct bm_cost rewritten = {0};
    BM_FOR_NODES (n, g) {
        if (!(n->op->traits & BM_LAYER))
            continue;
        struct bm_cost cost = bm_layer_cost(n);
        json_array_append_new(rows, layer_row(o->ctx, n, &cost));
        rewritten.products += n->op == &bm_op_bmconv ? cost.products : 0;
        rewritten.branches += cost.branches;
    }
    struct bm_c_sizes sizes;
    if ((o->target == BM_TARGET_VERILOG && !add_hardware(o, g, report)) ||
        !bm_emit_c(bm_files_new(o->ctx), g, o->name, o->isa, &sizes))
        return false;
    add_totals(total, rows);
    set_ratio(total, rewritten.products, rewritten.branches);
    set_count(report, "constant_bytes", (int64_t)sizes.constants);
    set_count(report, "workspace_bytes", (int64_t)sizes.workspace);
    return true;
}

static const char *cell_text(struct bm_ctx *ctx, const json_t *cell)
{
    if (json_is_integer(cell))
        return bm_thousands(ctx, json_integer_value(cell));
    if (json_is_real(cell))
        return bm_format(ctx, "%.1f", json_real_value(cell));
    return cell ? bm_comment_text(ctx, json_string_value(cell)) : "";
}

/* A NULL row is the headings. */
static void print_row(struct bm_ctx *ctx, const json_t *row, const int *widths)
{
    GString *line = bm_string(ctx);
    for (int c = 0; c < COLUMNS; c++)
        if (widths[c])
            g_string_append_printf(line, "%*s  ", c < TEXT_COLUMNS ? -widths[c] : widths[c],
                                   row ? cell_text(ctx, json_object_get(row, columns[c].key))
                                       : columns[c].heading);
    puts(g_strchomp(line->str));
}

static void print_table(const struct bm_options *o, const json_t *report)
{
    json_t *rows = json_object_get(report, "layers");
    json_t *total = json_object_get(report, "total");
    json_object_set_new(total, "name", json_string("total"));
    json_array_append(rows, total);
    int widths[COLUMNS] = {0};
    for (int c = 0; c < COLUMNS; c++) {
        for (size_t i = 0; i < json_array_size(rows); i++) {
            const json_t *cell = json_object_get(json_array_get(rows, i), columns[c].key);
            size_t width = MAX(strlen(cell_text(o->ctx, cell)), strlen(columns[c].heading));
            if (cell)
                widths[c] = MAX(widths[c], (int)width);
        }
    }
    print_row(o->ctx, NULL, widths);
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(o->ctx, json_array_get(rows, i), widths);
    printf("\nAs %s C: %s bytes of constants, %s bytes of workspace\n", o->isa->name,
           cell_text(o->ctx, json_object_get(report, "constant_bytes")),
           cell_text(o->ctx, json_object_get(report, "workspace_bytes")));
    if (o->has_fabric)
        printf("\n%s", bm_mlut_costs_text(o->ctx, json_object_get(report, "fabric")));
}

bool bm_command_report(const struct bm_options *o)
{
    struct bm_model model;
    json_auto_t *report = json_pack("{s[] s{}}", "layers", "total");
    if (!bm_load_model(o, &model) || !gather(o, model.graph, report))
        return false;
    if (o->json) {
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
        putchar('\n');
    } else {
        print_table(o, report);
    }
    return true;
}
