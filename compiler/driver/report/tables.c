/* Which fields make which table. */
#include "driver/report/tables.h"

#include "base/text.h"
#include "driver/report/fields.h"

#define LAYER                                  \
    {                                          \
        "name", NULL, "layer", .is_text = true \
    }

static const struct bm_column operations[] = {
    LAYER,
    {"kind", NULL, "kind", .is_text = true},
    {"arithmetic", NULL, "form", .is_text = true},
    {"output", NULL, "output", .is_text = true},
    {"groups", .heading = "groups"},
    {"weights", .heading = "weights"},
    {"multiplies", .heading = "multiplies"},
    {"additions", .heading = "additions"},
    {"maxima", .heading = "maxima"},
    {"logarithms", .heading = "logs"},
    {"branches", .heading = "branches"},
    {"products_per_branch", .heading = "products/branch", .decimals = 1},
    {0},
};

static const struct bm_column paper[] = {
    LAYER,
    {"paper.standard.activation", .heading = "activations"},
    {"paper.standard.mul", "standard", .heading = "mul, add"},
    {"paper.bm.exp", "BM", .heading = "exp"},
    {"paper.bm.log", "BM", .heading = "log"},
    {"paper.bm.add", "BM", .heading = "add"},
    {"paper.bm.max", "BM", .heading = "max"},
    {"paper.ratio.gates_65nm", "standard / BM", "gates 65 nm", .decimals = 2},
    {"paper.ratio.gates_16nm", "standard / BM", "gates 16 nm", .decimals = 2},
    {"paper.ratio.latency", "standard / BM", "latency", .decimals = 2},
    {0},
};

static const struct bm_column hardware[] = {
    LAYER,
    {"lanes", .heading = "lanes"},
    {"cycles", .heading = "cycles"},
    {"latency", .heading = "latency"},
    {"memory_bits", .heading = "memory bits"},
    {"estimate.luts", "estimate for iCE40", .heading = "LUTs"},
    {"estimate.registers", "estimate for iCE40", .heading = "registers"},
    {"estimate.ram_blocks", "estimate for iCE40", .heading = "RAMs"},
    {"synthesis.luts", "by Yosys", .heading = "LUTs"},
    {"synthesis.registers", "by Yosys", .heading = "registers"},
    {"synthesis.ram_blocks", "by Yosys", .heading = "RAMs"},
    {"synthesis.dsps", "by Yosys", .heading = "DSPs"},
    {0},
};

/* Those that have the field `needed`, and the total. */
static json_t *rows_with(const json_t *report, const char *needed)
{
    json_t *rows = json_array();
    const json_t *layers = bm_field(report, "layers");
    for (size_t i = 0; i < json_array_size(layers); i++)
        if (bm_field(json_array_get(layers, i), needed))
            json_array_append(rows, json_array_get(layers, i));
    static const char *const others[] = {"other", "total"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        json_t *row = bm_field(report, others[i]);
        if (bm_field(row, needed) || i + 1 == G_N_ELEMENTS(others)) {
            json_array_append_new(rows, row = json_copy(row));
            bm_set_field(row, "name", json_string(others[i]));
        }
    }
    return rows;
}

static bool any_has(const json_t *rows, const char *path)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (bm_field(json_array_get(rows, i), path))
            return true;
    return false;
}

static struct bm_table *add_table(GPtrArray *tables, const struct bm_report *r, const char *title,
                                  const struct bm_column *columns, const char *needed)
{
    struct bm_ctx *ctx = r->options->ctx;
    json_t *rows = bm_own(ctx, rows_with(r->json, needed), (GDestroyNotify)json_delete);
    struct bm_table *table = BM_NEW(ctx, struct bm_table, 1);
    *table = (struct bm_table){title, bm_list(ctx), bm_list(ctx), bm_list(ctx)};
    for (; columns->path; columns++)
        if (any_has(rows, columns->path))
            g_ptr_array_add(table->columns, (void *)columns);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char **cells = BM_NEW(ctx, const char *, table->columns->len);
        for (guint c = 0; c < table->columns->len; c++) {
            const struct bm_column *column = table->columns->pdata[c];
            cells[c] = bm_field_text(ctx, json_array_get(rows, i), column->path, column->decimals);
        }
        g_ptr_array_add(table->rows, (void *)cells);
    }
    g_ptr_array_add(tables, table);
    return table;
}

static char *memory_note(const struct bm_report *r)
{
    struct bm_ctx *ctx = r->options->ctx;
    return bm_format(ctx, "As %s C: %s bytes of constants, %s bytes of workspace",
                     r->options->isa->name, bm_field_text(ctx, r->json, "constant_bytes", 0),
                     bm_field_text(ctx, r->json, "workspace_bytes", 0));
}

static char *footprint_note(const struct bm_report *r)
{
    struct bm_ctx *ctx = r->options->ctx;
    return bm_format(
        ctx, "On a Cortex-M4 with -Os: about %s bytes of flash, and %s of RAM besides the stack",
        bm_field_text(ctx, r->json, "flash_bytes", 0), bm_field_text(ctx, r->json, "ram_bytes", 0));
}

static char *synthesis_note(struct bm_ctx *ctx, const json_t *synthesis)
{
    GString *note = bm_string(ctx);
    g_string_printf(note, "%s, %s:", bm_field_text(ctx, synthesis, "tool", 0),
                    bm_field_text(ctx, synthesis, "command", 0));
    const char *separator = " ";
    const char *type;
    json_t *count;
    json_object_foreach(bm_field(synthesis, "cells"), type, count)
    {
        g_string_append_printf(note, "%s%s %s", separator,
                               bm_thousands(ctx, json_integer_value(count)), type);
        separator = ", ";
    }
    return note->str;
}

GPtrArray *bm_report_tables(const struct bm_report *r)
{
    struct bm_ctx *ctx = r->options->ctx;
    GPtrArray *tables = bm_list(ctx);
    struct bm_table *table = add_table(tables, r, "Operations in one run", operations, "weights");
    g_ptr_array_add(table->notes, memory_note(r));
    if (bm_field(r->json, "flash_bytes"))
        g_ptr_array_add(table->notes, footprint_note(r));
    if (bm_field(r->json, "total.paper"))
        add_table(tables, r, "By the BM paper's count: its four-branch neuron, in float32", paper,
                  "paper");
    if (bm_field(r->json, "total.lanes"))
        table = add_table(tables, r, "Hardware", hardware, "lanes");
    if (bm_field(r->json, "synthesis"))
        g_ptr_array_add(table->notes, synthesis_note(ctx, bm_field(r->json, "synthesis")));
    return tables;
}

guint bm_group_span(const struct bm_table *table, guint first)
{
    const struct bm_column *const *columns = (const struct bm_column *const *)table->columns->pdata;
    guint end = first + 1;
    while (end < table->columns->len && g_strcmp0(columns[end]->group, columns[first]->group) == 0)
        end++;
    return end - first;
}
