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

static void add_stages(struct bm_report *r, const GPtrArray *instances, json_t **rows)
{
    json_t *stages = json_array();
    bm_set_field(r->json, "stages", stages);
    for (guint i = 0; i < instances->len; i++) {
        const struct bm_instance *instance = instances->pdata[i];
        json_array_append_new(
            stages, json_pack("{ss ss}", "name", instance->name, "module", instance->module));
        bm_add_count(r->json, rows[i], "lanes", instance->lanes);
        bm_add_count(r->json, rows[i], "memory_bits", bm_memory_bits(instance));
    }
}

static void raise_count(json_t *row, const char *key, int64_t count)
{
    if (count > bm_field_count(row, key))
        bm_set_field(row, key, json_integer(count));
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

/* A total that left a module out would mislead, so there are all of them or none. */
static void add_estimates(struct bm_report *r, const GPtrArray *instances, json_t **rows)
{
    struct bm_resources *parts = BM_NEW(r->options->ctx, struct bm_resources, instances->len);
    for (guint i = 0; i < instances->len; i++) {
        const struct bm_instance *instance = instances->pdata[i];
        if (!bm_estimate_resources(instance, &parts[i])) {
            bm_say("note: there is no estimate for the module bm_%s; use --synth",
                   instance->module);
            return;
        }
    }
    for (guint i = 0; i < instances->len; i++)
        add_resources(r, rows, i, "estimate", &parts[i], BM_DSPS);
}

static void add_timing(struct bm_report *r, const struct bm_design *design, json_t **rows)
{
    const GPtrArray *instances = design->netlist->instances;
    int64_t *finish = BM_NEW(r->options->ctx, int64_t, instances->len);
    bm_measure_finishes(design->netlist, finish);
    for (guint i = 0; i < instances->len; i++) {
        raise_count(rows[i], "cycles", ((const struct bm_instance *)instances->pdata[i])->cycles);
        raise_count(rows[i], "latency", finish[i]);
    }
    json_object_del(bm_field(r->json, "other"), "latency");
    bm_set_field(r->json, "total.cycles", json_integer(design->timing.cycles));
    bm_set_field(r->json, "total.latency", json_integer(design->timing.latency));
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
    if (!bm_design_verilog(g, &options, bm_files_new(o->ctx), &design))
        return false;
    json_t **rows = find_rows(r, &design);
    add_stages(r, design.netlist->instances, rows);
    add_timing(r, &design, rows);
    if (!o->has_fabric)
        add_estimates(r, design.netlist->instances, rows);
    if (o->synth && !add_synthesis(r, design.netlist, rows))
        return false;
    if (!o->has_fabric)
        return true;
    r->floorplan = bm_string(o->ctx);
    return json_object_set_new(r->json, "fabric",
                               bm_mlut_costs(g, &options, &o->mlut, r->floorplan)) == 0;
}
