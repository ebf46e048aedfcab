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
    return f / (bm_channels_of(layer) / groups) * (bm_channels_of(layer->in[0]) / groups);
}

void bm_set_terms(const struct bm_stage *stage, struct bm_instance *instance,
                  const struct bm_terms *terms, int64_t units)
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
    bm_set_parameter(netlist, instance, "INDEX_BITS", terms->index_bits);
    bm_set_parameter(netlist, instance, "SATURATED", terms->exp[count]);
    struct bm_rows rows;
    if (!bm_add_table(netlist, instance, "EXP_FILE", "_exp", units * count * terms->exp_bits,
                      &rows))
        return;
    for (int i = 0; i < count; i++) {
        bm_put_field(&rows, terms->exp[i], terms->exp_bits);
        bm_end_row(&rows);
    }
}

/* Each lane adds and compares; then come the table, its gates and the adder of the term. */
int64_t bm_branch_cost(const struct bm_terms *terms, int64_t lanes)
{
    return lanes * (2 * terms->bits + 3) + (terms->exp_bits << terms->index_bits) / 15 +
           2 * terms->exp_bits + 2;
}

int bm_branch_latency(int64_t lanes)
{
    return bm_tree_levels(lanes) + 3;
}
