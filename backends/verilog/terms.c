/* What schedules and unrolled layers share. */
#include "backends/verilog/terms.h"

struct bm_levels bm_neuron_inputs(const struct bm_node *layer, const struct bm_levels *taps)
{
    struct bm_levels inputs = {1, {bm_fan_in(layer) / bm_levels_steps(taps)}, {1}};
    for (int i = 0; i < taps->n; i++)
        bm_levels_add(&inputs, taps->count[i], taps->stride[i]);
    return inputs;
}

int64_t bm_first_input(const struct bm_node *layer, int64_t f)
{
    int64_t groups = ((const struct bm_conv *)layer->attrs)->groups;
    return f / (bm_last_dim(layer) / groups) * (bm_last_dim(layer->in[0]) / groups);
}

void bm_set_terms(const struct bm_stage *stage, struct bm_instance *instance,
                  const struct bm_terms *terms)
{
    struct bm_netlist *netlist = stage->netlist;
    bm_set_parameter(netlist, instance, "BITS", terms->bits);
    bm_set_parameter(netlist, instance, "SIGNED", terms->is_signed);
    bm_set_parameter(netlist, instance, "SUM_BITS", instance->out->bits);
    bm_set_parameter(netlist, instance, "M_WORDS", instance->out->words);
    bm_set_parameter(netlist, instance, "EXP_BITS", terms->exp_bits);
    if (!terms->exp_bits)
        return;
    int count = 1 << terms->index_bits;
    g_autofree uint32_t *table = g_new0(uint32_t, (size_t)(count + 3) / 4);
    for (int i = 0; i < count; i++)
        table[i / 4] |= (uint32_t)terms->exp[i] << i % 4 * CHAR_BIT;
    bm_set_parameter(netlist, instance, "INDEX_BITS", terms->index_bits);
    bm_set_long_list(netlist, instance, "EXP", (count + 3) / 4, table);
}

/* Each lane subtracts, and all compare but the one that starts the branch. */
int64_t bm_lanes_cost(const struct bm_terms *terms, int64_t lanes, bool continues)
{
    return lanes * (terms->bits + 1) + (lanes + continues - 1) * (terms->index_bits + 1);
}

int64_t bm_exp_cost(const struct bm_terms *terms)
{
    return (terms->exp_bits << terms->index_bits) / 15 + terms->exp_bits + 1;
}

int bm_branch_latency(int64_t lanes, bool continues)
{
    return bm_tree_levels(lanes) + continues + 2;
}
