/* What a user gets of a mapping: the output folder, and the report. */
#include "backends/verilog/folder.h"

#include "backends/mlut/floorplan.h"
#include "backends/mlut/map.h"
#include "backends/mlut/print.h"
#include "base/text.h"

static const char *const use_names[BM_USES] = {"unused", "wire", "logic", "memory"};

static json_t *by_use(const int64_t counts[BM_USES])
{
    json_t *object = json_object();
    for (int use = BM_USES - 1; use >= 0; use--)
        json_object_set_new(object, use_names[use], json_integer(counts[use]));
    return object;
}

static json_t *gather_costs(const struct bm_design *design, const struct bm_mapping *map)
{
    json_int_t tiles = (json_int_t)map->array->width * map->array->height;
    return json_pack("{si si sI so so sI si sI}", "width", map->array->width, "height",
                     map->array->height, "tiles", tiles, "tiles_by_use", by_use(map->tiles),
                     "outputs_by_use", by_use(map->columns), "sram_bits", tiles * BM_TILE_BITS,
                     "longest_path_tiles", map->longest_path, "cycles_per_sample",
                     (json_int_t)design->timing.cycles);
}

static const char *count_text(struct bm_ctx *ctx, const json_t *object, const char *key)
{
    return bm_thousands(ctx, json_integer_value(json_object_get(object, key)));
}

const char *bm_mlut_costs_text(struct bm_ctx *ctx, const json_t *costs)
{
    GString *text = bm_string(ctx);
    g_string_printf(text, "MLUT array: %sx%s, %s tiles, %s bits of SRAM\n%18s%10s\n",
                    count_text(ctx, costs, "width"), count_text(ctx, costs, "height"),
                    count_text(ctx, costs, "tiles"), count_text(ctx, costs, "sram_bits"), "tiles",
                    "outputs");
    for (int use = BM_USES - 1; use >= 0; use--)
        g_string_append_printf(
            text, "  %-6s%10s%10s\n", use_names[use],
            count_text(ctx, json_object_get(costs, "tiles_by_use"), use_names[use]),
            count_text(ctx, json_object_get(costs, "outputs_by_use"), use_names[use]));
    g_string_append_printf(text, "longest path: %s tiles; cycles per sample: %s\n",
                           count_text(ctx, costs, "longest_path_tiles"),
                           count_text(ctx, costs, "cycles_per_sample"));
    return text->str;
}

json_t *bm_mlut_costs(const struct bm_graph *g, const struct bm_verilog_options *verilog,
                      const struct bm_mlut_options *options, GString *floorplan)
{
    struct bm_design design;
    struct bm_mapping map;
    if (!bm_map_model(g, verilog, options->array, &design, &map))
        return NULL;
    bm_draw_floorplan(floorplan, design.netlist, &map);
    return gather_costs(&design, &map);
}

bool bm_emit_mlut(struct bm_files *files, const struct bm_graph *g,
                  const struct bm_verilog_options *verilog, const struct bm_mlut_options *options)
{
    struct bm_ctx *ctx = g->ctx;
    struct bm_design design;
    struct bm_mapping map;
    if (!bm_map_model(g, verilog, options->array, &design, &map))
        return false;
    bm_print_array(files, design.netlist, map.array);
    bm_add_image(files, bm_format(ctx, "%s.mlut", verilog->name), map.array);
    bm_draw_floorplan(bm_files_add_guarded(files, bm_format(ctx, "%s.svg", verilog->name)),
                      design.netlist, &map);

    json_auto_t *costs = gather_costs(&design, &map);
    const char *report = bm_mlut_costs_text(ctx, costs);
    GString *readme = bm_string(ctx);
    bm_append_template(readme, "backends/mlut/templates/README.md.in", "NAME", verilog->name,
                       "REPORT", report, NULL);
    struct bm_mapped mapped = {(int64_t)map.array->width * map.array->height,
                               "--converge-limit " G_STRINGIFY(BM_VERILATOR_PASSES), readme->str};
    if (!bm_add_companions(files, g, &design, verilog->seed, &mapped))
        return false;
    g_auto(GStrv) lines = g_strsplit(report, "\n", 0);
    for (char **line = lines; **line; line++)
        bm_say("%s", *line);
    return true;
}
