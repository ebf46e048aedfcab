/* Folding and buffer sizes, both decided by the timing model.
 *
 * Each layer first gets the cheapest fold that fits the cycles, and a buffer that holds two whole
 * samples. Stages still hold each other up a little, as when padding goes out, so the layers'
 * budget falls until the whole meets the target. Then each buffer shrinks as far as that allows. */
#include "backends/verilog/design.h"

#include "backends/verilog/buffers.h"
#include "backends/verilog/layer.h"
#include "backends/verilog/refuse.h"
#include "backends/verilog/separate.h"
#include "base/text.h"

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

/* The largest budget that was found to meet `target`, or else 0: all layers at their fastest.
 */
static struct bm_netlist_choices choose(const struct bm_graph *g, const char *name, int64_t target)
{
    struct bm_netlist_choices choices = {.budget = target};
    const struct bm_netlist *netlist = bm_build_netlist(g, name, &choices, NULL);
    while (choices.budget > 0 && bm_time_netlist(netlist).cycles > target) {
        choices.budget = MAX(busiest_within(netlist, choices.budget) - 1, 0);
        netlist = bm_build_netlist(g, name, &choices, NULL);
    }
    return choices;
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
    const struct bm_netlist *fastest =
        separated
            ? bm_build_netlist(separated, options->name, &(struct bm_netlist_choices){0}, NULL)
            : NULL;
    if (!fastest)
        return false;
    int64_t least = bm_time_netlist(fastest).cycles;
    design->least_cycles = least;
    int64_t target = options->cycles ? options->cycles : MAX(least, BM_DEFAULT_CYCLES);
    if (target < least) {
        bm_error(ctx, BM_IN_FILE(g->file),
                 "no design takes a sample every %s cycles: the least possible is %s",
                 bm_thousands(ctx, target), bm_thousands(ctx, least));
        return bm_note(ctx, "use --cycles %" G_GINT64_FORMAT " or more", least);
    }
    struct bm_netlist_choices choices = choose(separated, options->name, target);
    design->netlist = bm_build_netlist(separated, options->name, &choices, files);
    design->timing = bm_size_buffers(design->netlist, target);
    return true;
}
