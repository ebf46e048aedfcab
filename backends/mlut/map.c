/* Synthesise, pack, then place and route on arrays of several sizes.
 *
 * The search does not depend on --array. So the size that a refusal names is sure to work when it
 * is asked for, and so is any that contains it. Effort is counted in steps, never in seconds, so
 * that a seed gives the same array on any day. */
#include "backends/mlut/map.h"

#include "backends/mlut/crowding.h"
#include "backends/mlut/place.h"
#include "backends/mlut/route.h"
#include "backends/mlut/synthesise.h"
#include "backends/verilog/port.h"
#include "backends/verilog/print.h"
#include "base/text.h"
#include "ops/cost.h"

enum {
    /* Larger arrays take more than a few minutes, and are tried only when asked for. */
    PATIENT_TILES = 16384,
    PINS_A_TILE = 8,
    PROBES = 2,
    PROBING_SWEEPS = 12,
    MOST_TRIES = 10,
    SHRINKING_TILES = 4000, /* in all the tries after one that works */
};

/* The share of an array's wires that a probe uses, at a size that is worth trying. */
static const double fullest = 0.72;

struct fitter {
    struct bm_ctx *ctx;
    const char *file;
    const struct bm_circuit *circuit;
    struct bm_packing packing;
    int least_height; /* for the ports */
    uint64_t seed;
    const struct bm_layout *last; /* that was tried */
};

static int64_t area(struct bm_size size)
{
    return (int64_t)size.width * size.height;
}

/* A column is half as wide as a row is high, so this is square in steps. */
static struct bm_size size_for(double tiles, int least_height)
{
    int height = MAX((int)lround(sqrt(tiles / 2)), least_height);
    return (struct bm_size){MAX((int)ceil(tiles / height), 4), height};
}

/* Starts from the last try, and learns where this one is crowded. NULL if it cannot be placed. */
static const struct bm_wiring *place_and_route(struct fitter *f, struct bm_size size, int sweeps)
{
    struct bm_layout *layout = bm_layout_new(f->ctx, f->circuit, size.width, size.height);
    if (!bm_place(layout, &f->packing, f->last, f->seed++))
        return NULL;
    const struct bm_wiring *wiring = bm_route(f->ctx, layout, sweeps, f->seed);
    bm_learn_crowding(&f->packing, wiring);
    f->last = layout;
    return wiring;
}

/* NULL if it does not route. */
static const struct bm_wiring *try_size(struct fitter *f, struct bm_size size)
{
    const struct bm_wiring *wiring = place_and_route(f, size, BM_ROUTING_SWEEPS);
    bool routes = wiring && wiring->excess == 0;
    bm_say("fabric: %dx%d %s", size.width, size.height, routes ? "routes" : "does not route");
    return routes ? wiring : NULL;
}

static double likely_tiles(const struct fitter *f)
{
    return (double)f->packing.pins / PINS_A_TILE;
}

/* Routes briefly, and returns the size at which the wires would be as full as is likely to work.
 * Nets lengthen a little as the array grows. */
static double probe(struct fitter *f, double tiles)
{
    struct bm_size size = size_for(tiles, f->least_height);
    const struct bm_wiring *wiring = place_and_route(f, size, PROBING_SWEEPS);
    if (!wiring)
        return 2 * tiles;
    double links = 2.0 * (size.width - 1) * (2 * size.height - 1);
    double fullness = (double)wiring->wires / (links * BM_SIDE_WIRES) / fullest;
    return (double)area(size) * CLAMP(pow(fullness, 1.3), 0.5, 2);
}

static const struct bm_wiring *shrink(struct fitter *f, const struct bm_wiring *best)
{
    for (int spent = 0; (spent += best->layout->n_tiles) <= SHRINKING_TILES;) {
        struct bm_size size =
            size_for(0.93 * best->layout->n_tiles - best->layout->height / 2.0, f->least_height);
        const struct bm_wiring *smaller =
            area(size) < best->layout->n_tiles ? try_size(f, size) : NULL;
        if (!smaller)
            break;
        best = smaller;
    }
    return best;
}

static const struct bm_wiring *search(struct fitter *f)
{
    double tiles = likely_tiles(f);
    for (int i = 0; i < PROBES; i++)
        tiles = probe(f, tiles);
    const struct bm_wiring *found = NULL;
    for (int i = 0; !found && i < MOST_TRIES; i++) {
        struct bm_size size = size_for(tiles, f->least_height);
        found = try_size(f, size);
        if (found && i == 0)
            return shrink(f, found);
        tiles = (double)area(size) * (1.035 + 0.03 * i);
    }
    return found;
}

/* False, after an error, if a design of about that size would take long and was not asked for. */
static bool check_patience(struct bm_ctx *ctx, const char *file, double tiles, struct bm_size asked)
{
    if (tiles <= PATIENT_TILES || tiles <= (double)area(asked))
        return true;
    struct bm_size size = size_for(tiles, 1);
    bm_error(ctx, BM_IN_FILE(file), "the design needs about %s tiles, an array of %dx%d",
             bm_thousands(ctx, area(size)), size.width, size.height);
    if (area(size) > BM_MAX_TILES)
        bm_note(ctx, "no array has more than %s", bm_thousands(ctx, BM_MAX_TILES));
    else
        bm_note(ctx,
                "past %s tiles mapping is slow, so bmcc tries it only if --array gives that many",
                bm_thousands(ctx, PATIENT_TILES));
    return bm_note(ctx, "--binary, --mlutnet, --data and a higher --cycles make designs smaller");
}

static const struct bm_wiring *fit(struct fitter *f, struct bm_size asked)
{
    if (!check_patience(f->ctx, f->file, likely_tiles(f), asked))
        return NULL;
    const struct bm_wiring *found = search(f);
    if (!found) {
        bm_error(f->ctx, BM_IN_FILE(f->file), "the design does not route on %s tiles",
                 bm_thousands(f->ctx, f->last ? f->last->n_tiles : 0));
        bm_note(f->ctx, "try another --seed, or a higher --cycles");
        return NULL;
    }
    struct bm_size size = {found->layout->width, found->layout->height};
    if (!asked.width || (size.width <= asked.width && size.height <= asked.height))
        return found;
    /* A long array is cut short, since wires that need not be long should not be. */
    struct bm_size used = {(int)MIN(asked.width, 2 * area(size) / asked.height + 2),
                           (int)MIN(asked.height, 2 * area(size) / asked.width + f->least_height)};
    found = 4 * area(used) >= 3 * area(size) ? try_size(f, used) : NULL;
    if (!found) {
        bm_error(f->ctx, BM_IN_FILE(f->file), "the design does not fit an array of %dx%d",
                 asked.width, asked.height);
        bm_note(f->ctx, "it fits --array %dx%d, which is %s tiles", size.width, size.height,
                bm_thousands(f->ctx, area(size)));
    }
    return found;
}

/* Roughly, for a design that might be too large even to synthesise. */
static double tiles_before_synthesis(const struct bm_netlist *netlist)
{
    static const double memory_bits_a_tile = 512, bit_products_a_tile = 2.5;
    double tiles = 0;
    for (guint i = 0; i < netlist->instances->len; i++) {
        const struct bm_instance *instance = netlist->instances->pdata[i];
        tiles += (double)bm_memory_bits(instance) / memory_bits_a_tile;
        if (!instance->lanes)
            continue;
        double weight_bits =
            (double)instance->table_bits / (double)MAX(bm_layer_cost(instance->node).weights, 1);
        tiles += (double)(instance->lanes * instance->node->in[0]->type.word.bits) *
                 CLAMP(weight_bits, 1, 20) / bit_products_a_tile;
    }
    return tiles;
}

bool bm_check_array_ports(const struct bm_design *design)
{
    const struct bm_netlist *netlist = design->netlist;
    const struct bm_loc *loc = BM_IN_FILE(design->raw->file);
    if (bm_port_count(netlist) > 2)
        return bm_error(netlist->ctx, loc,
                        "an array has one input and one output, but the model has %d and %d",
                        netlist->n_inputs, netlist->n_outputs);
    int widest = MAX(bm_port_width(netlist->inputs), bm_port_width(netlist->outputs));
    if (widest <= BM_MAX_PORT_BITS)
        return true;
    bm_error(netlist->ctx, loc, "an array's ports have up to %d bits, but the design needs %d",
             BM_MAX_PORT_BITS, widest);
    return bm_note(netlist->ctx, "allow more cycles with --cycles");
}

bool bm_map_model(const struct bm_graph *g, const struct bm_verilog_options *options,
                  struct bm_size size, struct bm_design *design, struct bm_mapping *mapping)
{
    struct bm_ctx *ctx = g->ctx;
    struct bm_files *sources = bm_files_new(ctx);
    if (!bm_check_module_name(ctx, options->name) ||
        !bm_design_verilog(g, options, sources, design) || !bm_check_array_ports(design) ||
        !check_patience(ctx, g->file, tiles_before_synthesis(design->netlist), size))
        return false;
    const struct bm_circuit *circuit = bm_synthesise(design->netlist, sources);
    if (!circuit)
        return false;
    int in_bits = bm_port_width(design->netlist->inputs);
    int out_bits = bm_port_width(design->netlist->outputs);
    struct fitter f = {ctx,
                       g->file,
                       circuit,
                       bm_pack(circuit),
                       (in_bits + out_bits) / BM_HALF_WIRES + 2,
                       .seed = options->seed};
    const struct bm_wiring *wiring = fit(&f, size);
    if (!wiring)
        return false;
    if (!size.width)
        size = (struct bm_size){wiring->layout->width, wiring->layout->height};
    struct bm_array *array =
        bm_own(ctx, bm_array_new(size.width, size.height), (GDestroyNotify)bm_array_free);
    if (!array)
        return bm_error(ctx, NULL, "there is too little memory for an array of %dx%d", size.width,
                        size.height);
    array->in_bits = in_bits;
    array->out_bits = out_bits;
    *mapping = bm_configure(ctx, wiring, array);
    return true;
}

void bm_add_image(struct bm_files *files, const char *name, const struct bm_array *array)
{
    GString *image = g_string_set_size(bm_files_add(files, name), bm_image_size(array));
    bm_encode_array(array, (uint8_t *)image->str);
}
