/* Counting the cells that Yosys maps a design to, by kind and by instance. */
#include "backends/resources/resources.h"
#include "backends/resources/yosys.h"
#include "base/text.h"

const char *const bm_family_names[] = {"ice40", "ecp5", "xilinx", NULL};

static const char *const commands[] = {
    [BM_ICE40] = "synth_ice40",
    [BM_ECP5] = "synth_ecp5",
    [BM_XILINX] = "synth_xilinx -flatten",
};

/* By the first prefix that a cell's type has. Memories and carry cells that are made of LUTs count
 * as those; dedicated carry chains, wide multiplexers and pads count as nothing. */
static const struct cell_kind {
    const char *prefix;
    enum bm_resource resource;
    int count;
} cell_kinds[] = {
    /* iCE40: blocks of 4 kbit. */
    {"SB_LUT4", BM_LUTS, 1},
    {"SB_DFF", BM_REGISTERS, 1},
    {"SB_RAM40_4K", BM_RAM_BLOCKS, 1},
    /* ECP5: blocks of 18 kbit. A small RAM takes two more LUTs for its write port. */
    {"LUT", BM_LUTS, 1},
    {"CCU2C", BM_LUTS, 2},
    {"TRELLIS_DPR16X4", BM_LUTS, 6},
    {"TRELLIS_FF", BM_REGISTERS, 1},
    {"DP16KD", BM_RAM_BLOCKS, 1},
    {"PDPW16KD", BM_RAM_BLOCKS, 1},
    {"MULT18X18D", BM_DSPS, 1},
    /* Xilinx 7 series: blocks of 18 kbit, and LUTs named as above. */
    {"INV", BM_LUTS, 1},
    {"SRL", BM_LUTS, 1},
    {"RAMB18", BM_RAM_BLOCKS, 1},
    {"RAMB36", BM_RAM_BLOCKS, 2},
    {"RAM32X1S", BM_LUTS, 1},
    {"RAM64X1S", BM_LUTS, 1},
    {"RAM32X1D", BM_LUTS, 2},
    {"RAM64X1D", BM_LUTS, 2},
    {"RAM128X1S", BM_LUTS, 2},
    {"RAM", BM_LUTS, 4},
    {"FD", BM_REGISTERS, 1},
    {"DSP48", BM_DSPS, 1},
};

struct cell {
    json_t *json;
    int part;
};

struct census {
    const struct bm_flat_design *flat;
    struct cell **driver; /* of each net, or NULL */
    GPtrArray *placed;    /* the cells whose part is known */
};

typedef void net_visitor(struct census *c, struct cell *cell, int net);

static void visit_nets(struct census *c, struct cell *cell, const char *direction,
                       net_visitor *visit)
{
    const json_t *directions = json_object_get(cell->json, "port_directions");
    const char *port;
    json_t *bits;
    json_object_foreach(json_object_get(cell->json, "connections"), port, bits)
    {
        if (g_strcmp0(json_string_value(json_object_get(directions, port)), direction) != 0)
            continue;
        for (size_t i = 0; i < json_array_size(bits); i++) {
            int net = bm_net_of(json_array_get(bits, i));
            if (net > 1 && net < c->flat->n_nets)
                visit(c, cell, net);
        }
    }
}

static void take_name(struct census *c, struct cell *cell, int net)
{
    c->driver[net] = cell;
    if (cell->part == BM_NO_PART)
        cell->part = c->flat->part_of_net[net];
}

static void claim_driver(struct census *c, struct cell *cell, int net)
{
    struct cell *driver = c->driver[net];
    if (driver && driver->part == BM_NO_PART) {
        driver->part = cell->part;
        g_ptr_array_add(c->placed, driver);
    }
}

/* A cell belongs where its name or its output's says; failing that, with a cell that it feeds. */
static struct cell *place_cells(struct bm_ctx *ctx, const struct bm_flat_design *flat,
                                json_t *by_name)
{
    struct census c = {flat, BM_NEW(ctx, struct cell *, (size_t)flat->n_nets), bm_list(ctx)};
    struct cell *cells = BM_NEW(ctx, struct cell, json_object_size(by_name) + 1), *cell = cells;
    const char *name;
    json_t *json;
    json_object_foreach(by_name, name, json)
    {
        *cell = (struct cell){json, bm_part_named(flat, name)};
        visit_nets(&c, cell, "output", take_name);
        if (cell->part != BM_NO_PART)
            g_ptr_array_add(c.placed, cell);
        cell++;
    }
    for (guint i = 0; i < c.placed->len; i++)
        visit_nets(&c, c.placed->pdata[i], "input", claim_driver);
    return cells;
}

static void count_cell(const char *type, json_t *by_type, struct bm_resources *part)
{
    json_object_set_new(by_type, type,
                        json_integer(json_integer_value(json_object_get(by_type, type)) + 1));
    for (size_t i = 0; i < G_N_ELEMENTS(cell_kinds); i++) {
        if (g_str_has_prefix(type, cell_kinds[i].prefix)) {
            part->of[cell_kinds[i].resource] += cell_kinds[i].count;
            return;
        }
    }
}

bool bm_count_resources(const struct bm_netlist *netlist, struct bm_files *files,
                        enum bm_family family, json_t *cells, struct bm_synthesis *synthesis)
{
    struct bm_flat_design flat;
    GString *script = bm_string(netlist->ctx);
    bm_append_template(script, "backends/resources/synth.ys.in", "NAME", netlist->name, "COMMAND",
                       commands[family], "DEFINES", family == BM_ICE40 ? "-DNO_DSP" : "", NULL);
    if (!bm_run_yosys(netlist, files, script->str, &flat))
        return false;
    *synthesis =
        (struct bm_synthesis){flat.creator, commands[family],
                              BM_NEW(netlist->ctx, struct bm_resources, netlist->instances->len)};
    json_t *by_name = json_object_get(flat.module, "cells");
    for (struct cell *cell = place_cells(netlist->ctx, &flat, by_name); cell->json; cell++) {
        const char *type = json_string_value(json_object_get(cell->json, "type"));
        count_cell(type ? type : "", cells, &synthesis->parts[MAX(cell->part, 0)]);
    }
    return true;
}
