/* Folding and buffer sizes, both decided by the timing model.
 *
 * Each layer first gets the cheapest fold that fits the cycles, and a buffer that holds two whole
 * samples. Stages still hold each other up a little, as when padding goes out, so the layers'
 * budget falls until the whole meets the target. Then each buffer shrinks as far as that allows. */
#include "backends/verilog/design.h"

#include "backends/verilog/separate.h"
#include "backends/verilog/stage.h"
#include "base/text.h"

/* Shrinking stops trying after this many steps of the timing model, a few seconds' worth. */
static const int64_t max_effort = 400000000;

/* The address bits of a buffer that is sure to get `words` in, though they come in whole beats. */
static int bits_to_hold(const struct bm_instance *instance, int64_t words)
{
    return bm_unsigned_bits(MAX(words, 2) + instance->in->words - 2);
}

/* Enough for the next window to arrive while one is in use. */
static int64_t overlapping_words(const struct bm_rhythm *r)
{
    int64_t largest_jump = 0;
    for (int level = 0; level <= r->positions.n; level++)
        largest_jump = MAX(largest_jump, bm_levels_jump(&r->positions, level, r->period));
    return r->span + largest_jump;
}

static struct bm_netlist *roomy_netlist(const struct bm_graph *g, const char *name,
                                        struct bm_netlist_choices choices, struct bm_files *files)
{
    struct bm_netlist *netlist = bm_build_netlist(g, name, choices, files);
    for (guint i = 0; netlist && i < netlist->instances->len; i++) {
        struct bm_instance *instance = netlist->instances->pdata[i];
        if (instance->rhythm.span && !instance->rhythm.is_banked)
            instance->rhythm.address_bits = bits_to_hold(instance, 2 * instance->rhythm.words + 8);
    }
    return netlist;
}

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
 * Queues are left out if it is met without them. */
static struct bm_netlist_choices choose(const struct bm_graph *g, const char *name, int64_t target)
{
    struct bm_netlist_choices choices = {.budget = target};
    const struct bm_netlist *netlist = roomy_netlist(g, name, choices, NULL);
    while (choices.budget > 0 && bm_time_netlist(netlist).cycles > target) {
        choices.budget = MAX(busiest_within(netlist, choices.budget) - 1, 0);
        netlist = roomy_netlist(g, name, choices, NULL);
    }
    choices.spares_queues = true;
    const struct bm_netlist *lean = roomy_netlist(g, name, choices, NULL);
    choices.spares_queues =
        lean->instances->len < netlist->instances->len && bm_time_netlist(lean).cycles <= target;
    return choices;
}

/* Keeps a smaller buffer if the target still holds. */
static bool try_bits(struct bm_design *design, struct bm_rhythm *r, int bits, int64_t target,
                     int64_t *effort)
{
    if (bits >= r->address_bits || *effort > max_effort)
        return false;
    int old_bits = r->address_bits;
    r->address_bits = bits;
    struct bm_timing timing = bm_time_netlist(design->netlist);
    *effort += timing.effort;
    if (timing.cycles > target) {
        r->address_bits = old_bits;
        return false;
    }
    design->timing = timing;
    return true;
}

/* In two sweeps, so that no buffer gives up its overlap at the cost of another's staying huge. */
static void shrink_buffers(struct bm_design *design, int64_t target)
{
    GPtrArray *instances = design->netlist->instances;
    int64_t effort = 0;
    design->timing = bm_time_netlist(design->netlist);
    for (int sweep = 0; sweep < 2; sweep++) {
        for (guint i = 0; i < instances->len; i++) {
            struct bm_instance *instance = instances->pdata[i];
            struct bm_rhythm *r = &instance->rhythm;
            int64_t words = sweep == 0 ? overlapping_words(r) : r->span;
            int bits = bits_to_hold(instance, MAX(words, r->least_words));
            while (r->span && !r->is_banked && bits < r->address_bits &&
                   !try_bits(design, r, bits, target, &effort))
                bits++;
        }
    }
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
        separated ? roomy_netlist(separated, options->name, (struct bm_netlist_choices){0}, NULL)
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
    design->netlist =
        roomy_netlist(separated, options->name, choose(separated, options->name, target), files);
    shrink_buffers(design, target);
    return true;
}

static struct bm_levels stream_order(const struct bm_port *port)
{
    struct bm_levels levels = {0};
    for (int i = port->type.rank - 1; i >= 0; i--) {
        int axis = (int)port->order[i];
        bm_levels_add(&levels, port->type.dim[axis],
                      bm_type_span(&port->type, axis + 1, port->type.rank));
    }
    return levels;
}

void bm_port_to_stream(const struct bm_port *port, const void *tensor, uint32_t *words)
{
    struct bm_levels order = stream_order(port);
    uint32_t mask = UINT32_MAX >> (32 - port->type.word.bits);
    for (int64_t i = 0, count = bm_type_count(&port->type); i < count; i++)
        words[i] =
            (uint32_t)bm_load_int(tensor, port->type.dtype, bm_levels_address(&order, i)) & mask;
}

void bm_port_from_stream(const struct bm_port *port, const uint32_t *words, void *tensor)
{
    struct bm_levels order = stream_order(port);
    const struct bm_word *word = &port->type.word;
    for (int64_t i = 0, count = bm_type_count(&port->type); i < count; i++) {
        int64_t wrap = words[i] > bm_word_max(word) ? INT64_C(1) << word->bits : 0;
        bm_store_int(tensor, port->type.dtype, bm_levels_address(&order, i), words[i] - wrap);
    }
}

GArray *bm_verilog_costs(const struct bm_graph *g, const struct bm_verilog_options *options)
{
    struct bm_design design = {0};
    if (!bm_design_verilog(g, options, NULL, &design))
        return NULL;
    assert(design.netlist);
    GArray *costs = bm_own(g->ctx, g_array_new(FALSE, FALSE, sizeof(struct bm_stage_cost)),
                           (GDestroyNotify)g_array_unref);
    GPtrArray *instances = design.netlist->instances;
    BM_FOR_NODES (n, design.raw) {
        if (!(n->op->traits & BM_LAYER))
            continue;
        struct bm_stage_cost cost = {.node = n->loc.node};
        for (guint i = 0; i < instances->len; i++) {
            const struct bm_instance *instance = instances->pdata[i];
            if (g_hash_table_lookup(design.origins, instance->node) != n)
                continue;
            cost.lanes += instance->lanes;
            cost.cycles = MAX(cost.cycles, instance->cycles);
            cost.memory_bits += bm_memory_bits(instance);
        }
        g_array_append_val(costs, cost);
    }
    return costs;
}
