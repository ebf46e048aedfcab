/* What each layer takes in hardware. Instances that belong to no layer, such as pools and the
 * ports, share the row "other". */
#include "backends/resources/resources.h"
#include "backends/verilog/design.h"
#include "driver/report/fields.h"
#include "driver/report/report.h"

/* The row of each instance. */
static json_t **find_rows(struct bm_report *r, const struct bm_design *design)
{
    struct bm_ctx *ctx = r->options->ctx;
    GHashTable *row_of_layer = bm_table(ctx, NULL, NULL);
    size_t count = 0;
    BM_FOR_NODES (n, design->raw)
        if (n->op->traits & BM_LAYER)
            g_hash_table_insert(row_of_layer, n,
                                json_array_get(bm_field(r->json, "layers"), count++));
    const GPtrArray *instances = design->netlist->instances;
    json_t **rows = BM_NEW(ctx, json_t *, instances->len);
    for (guint i = 0; i < instances->len; i++) {
        const struct bm_instance *instance = instances->pdata[i];
        json_t *row =
            g_hash_table_lookup(row_of_layer, g_hash_table_lookup(design->origins, instance->node));
        rows[i] = row ? row : bm_field(r->json, "other");
    }
    return rows;
}

static void add_folding(json_t *report, json_t *row, const struct bm_instance *instance)
{
    bm_add_count(report, row, "lanes", instance->lanes);
    if (instance->cycles > bm_field_count(row, "cycles"))
        bm_set_field(row, "cycles", json_integer(instance->cycles));
    bm_add_count(report, row, "memory_bits", bm_memory_bits(instance));
}

/* To instance i's own entry in "stages", and to its row. */
static void add_resources(struct bm_report *r, json_t **rows, guint i, const char *source,
                          const struct bm_resources *resources, int kinds)
{
    static const char *const keys[BM_RESOURCES] = {"luts", "registers", "ram_blocks", "dsps"};
    for (int k = 0; k < kinds; k++) {
        g_autofree char *path = g_strjoin(".", source, keys[k], NULL);
        bm_set_field(json_array_get(bm_field(r->json, "stages"), i), path,
                     json_integer(resources->of[k]));
        bm_add_count(r->json, rows[i], path, resources->of[k]);
    }
}

static bool add_synthesis(struct bm_report *r, const struct bm_netlist *netlist, json_t **rows)
{
    enum bm_family family = r->options->synth;
    json_auto_t *cells = json_object();
    struct bm_synthesis synthesis;
    if (!bm_count_resources(netlist, netlist->files, family, cells, &synthesis))
        return false;
    for (guint i = 0; i < netlist->instances->len; i++)
        add_resources(r, rows, i, "synthesis", &synthesis.parts[i],
                      family == BM_ICE40 ? BM_DSPS : BM_RESOURCES);
    bm_set_field(r->json, "synthesis",
                 json_pack("{ss ss ss sO}", "family", bm_family_names[family - 1], "tool",
                           synthesis.tool, "command", synthesis.command, "cells", cells));
    return true;
}

bool bm_report_hardware(struct bm_report *r)
{
    const struct bm_options *o = r->options;
    const struct bm_graph *g = r->model->graph;
    struct bm_verilog_options options = {.name = o->name, .cycles = o->cycles, .seed = o->seed};
    struct bm_design design;
    if (!bm_design_verilog(g, &options, o->synth ? bm_files_new(o->ctx) : NULL, &design))
        return false;
    json_t **rows = find_rows(r, &design);
    json_t *stages = json_array();
    bm_set_field(r->json, "stages", stages);
    for (guint i = 0; i < design.netlist->instances->len; i++) {
        const struct bm_instance *instance = design.netlist->instances->pdata[i];
        json_array_append_new(
            stages, json_pack("{ss ss}", "name", instance->name, "module", instance->module));
        add_folding(r->json, rows[i], instance);
    }
    bm_set_field(r->json, "total.cycles", json_integer(design.timing.cycles));
    bm_set_field(r->json, "total.latency", json_integer(design.timing.latency));
    if (o->synth && !add_synthesis(r, design.netlist, rows))
        return false;
    if (!o->has_fabric)
        return true;
    r->floorplan = bm_string(o->ctx);
    return json_object_set_new(r->json, "fabric",
                               bm_mlut_costs(g, &options, &o->mlut, r->floorplan)) == 0;
}
