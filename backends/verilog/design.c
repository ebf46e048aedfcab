/* The search for folds, on the timing model.
 *
 * Each layer first gets the cheapest fold that fits the cycles, and a buffer that holds two whole
 * samples. Stages still hold each other up a little, as when padding goes out, so the layers'
 * budget falls until the whole meets the target. Ports stay one word wide if it can be met so,
 * unless they are then so busy that the layers must race never to keep them waiting. */
#include "backends/verilog/design.h"

#include "backends/verilog/buffers.h"
#include "backends/verilog/layer.h"
#include "backends/verilog/refuse.h"
#include "backends/verilog/separate.h"
#include "base/text.h"

enum { LARGEST_CUT = 8, FINEST_CUT = 128 }; /* as parts of the budget */

/* The longest that any instance works on a sample, of those within `budget`. */
static int64_t busiest_within(const struct bm_netlist *netlist, int64_t budget)
{
    int64_t busiest = 0;
    for (guint i = 0; i < netlist->instances->len; i++) {
        const struct bm_instance *instance = netlist->instances->pdata[i];
        if (instance->cycles <= budget)
            busiest = MAX(busiest, instance->cycles);
    }
    return busiest;
}

/* Lowers the budget until the target is met, or to 0: all layers at their fastest. Each try takes
 * off what the last one missed by, and later ones take more. */
static void choose_budget(const struct bm_graph *g, const char *name, int64_t target,
                          struct bm_netlist_choices *choices)
{
    choices->budget = target;
    for (int tries = 0; choices->budget > 0; tries++) {
        const struct bm_netlist *netlist = bm_build_netlist(g, name, choices, NULL);
        int64_t excess = bm_time_netlist(netlist).cycles - target;
        if (excess <= 0)
            break;
        int64_t busiest = busiest_within(netlist, choices->budget);
        int64_t cut = 1 + MAX(MIN(excess, busiest / LARGEST_CUT) - 1, busiest * tries / FINEST_CUT);
        choices->budget = MAX(busiest - cut, 0);
    }
}

static bool is_far_below(int64_t budget, int64_t cycles)
{
    return budget < cycles - cycles / 4;
}

/* Wider ports may let the layers go slower. */
static void weigh_wide_ports(const struct bm_graph *g, const char *name, int64_t target,
                             struct bm_netlist_choices *choices)
{
    struct bm_netlist_choices wide = {.has_wide_ports = true};
    choose_budget(g, name, target, &wide);
    if (is_far_below(choices->budget, wide.budget))
        *choices = wide;
}

/* 0 after an error. */
static int64_t least_cycles(const struct bm_graph *g, const char *name, bool has_wide_ports)
{
    const struct bm_netlist *fastest = bm_build_netlist(
        g, name, &(struct bm_netlist_choices){.has_wide_ports = has_wide_ports}, NULL);
    return fastest ? bm_time_netlist(fastest).cycles : 0;
}

bool bm_design_verilog(const struct bm_graph *g, const struct bm_verilog_options *options,
                       struct bm_files *files, struct bm_design *design)
{
    struct bm_ctx *ctx = g->ctx;
    design->raw = bm_raw_graph(ctx, g);
    if (!design->raw)
        return bm_error(ctx, BM_IN_FILE(g->file), "hardware needs an integer model");
    design->origins = bm_table(ctx, NULL, NULL);
    const struct bm_graph *separated =
        bm_check_hardware(design->raw) ? bm_separate(design->raw, design->origins) : NULL;
    int64_t narrow = separated ? least_cycles(separated, options->name, false) : 0;
    if (!narrow)
        return false;
    int64_t least = least_cycles(separated, options->name, true);
    design->least_cycles = least = MIN(least, narrow);
    int64_t target = options->cycles ? options->cycles : MAX(narrow, BM_DEFAULT_CYCLES);
    if (target < least) {
        bm_error(ctx, BM_IN_FILE(g->file),
                 "no design takes a sample every %s cycles: the least possible is %s",
                 bm_thousands(ctx, target), bm_thousands(ctx, least));
        return bm_note(ctx, "use --cycles %" G_GINT64_FORMAT " or more", least);
    }
    struct bm_netlist_choices choices = {.has_wide_ports = target < narrow};
    choose_budget(separated, options->name, target, &choices);
    if (!choices.has_wide_ports && is_far_below(choices.budget, target)) {
        if (options->cycles) {
            weigh_wide_ports(separated, options->name, target, &choices);
        } else if (!is_far_below(narrow, target)) { /* the default gives way to the ports */
            choices.budget = target;
            const struct bm_netlist *easy =
                bm_build_netlist(separated, options->name, &choices, NULL);
            target = MAX(target, bm_time_netlist(easy).cycles);
        }
    }
    design->netlist = bm_build_netlist(separated, options->name, &choices, files);
    design->timing = bm_size_buffers(design->netlist, target);
    return true;
}
