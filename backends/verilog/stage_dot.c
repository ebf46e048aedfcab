/* A layer that uses all its weights, in a regular scan of each window: bm_dot and its table. */
#include "backends/verilog/layer.h"

/* `round` walks one filter's reads in the order of its weights. */
static void write_weights(struct bm_rows *rows, const struct bm_dot *dot, int64_t filters,
                          struct bm_levels round)
{
    for (int i = 0; i < round.n; i++)
        round.stride[i] = i ? round.stride[i - 1] * round.count[i - 1] : 1;
    struct bm_levels steps;
    struct bm_levels ports;
    bm_levels_split(&round, dot->fold.ports, &steps, &ports);
    for (int64_t first = 0; first < filters; first += dot->fold.filters) {
        for (int64_t step = 0; step < bm_levels_steps(&steps); step++) {
            int64_t base = bm_levels_address(&steps, step);
            for (int64_t f = first; f < first + dot->fold.filters; f++)
                for (int64_t p = 0; p < dot->fold.ports; p++)
                    dot->put_weights(rows, dot->layer, base + bm_levels_address(&ports, p), f);
            bm_end_row(rows);
        }
    }
}

/* Sums leave in the narrowest beats that keep up both with the stages after and with the rounds. */
static int beat_of_sums(const struct bm_stage *stage, int64_t filters, int64_t round_steps)
{
    int beat = bm_beat_for(stage, filters);
    while (filters % beat || filters / beat > round_steps)
        beat++;
    return beat;
}

const struct bm_stream *bm_add_dot(const struct bm_stage *stage, const struct bm_stream *in,
                                   const struct bm_dot *dot)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_node *n = stage->node;
    const struct bm_fold *fold = &dot->fold;
    int64_t filters = bm_last_dim(n);
    int64_t turns = ((const struct bm_conv *)n->attrs)->groups / dot->groups;
    struct bm_frame frame = bm_frame_of(n, turns * dot->reads, 1);
    frame.is_banked = dot->is_binary && frame.span == frame.period;
    struct bm_levels round = {1, {dot->reads}, {1}};
    for (int i = 0; i < frame.taps.n; i++)
        bm_levels_add(&round, frame.taps.count[i], frame.taps.stride[i]);
    struct bm_levels rounds = {2, {filters / turns / fold->filters, turns}, {0, dot->reads}};
    int64_t round_steps = bm_levels_steps(&round) / fold->ports;
    int64_t steps = bm_levels_steps(&rounds) * round_steps;
    int beat = beat_of_sums(stage, fold->filters, round_steps);

    struct bm_instance *instance =
        bm_stage_instance(stage, "dot", bm_whole_beats(netlist, in), dot->sum_bits, beat);
    instance->lanes = fold->filters * fold->ports * fold->row;
    instance->rhythm.latency =
        2 + (dot->weight_bits > 0) + (dot->is_binary ? 0 : bm_tree_levels(fold->ports * fold->row));
    instance->rhythm.burst = fold->filters / beat;
    instance->rhythm.works_ahead = true;
    bm_set_parameter(netlist, instance, "BITS", in->bits);
    bm_set_parameter(netlist, instance, "SIGNED", n->in[0]->type.word.is_signed);
    bm_set_parameter(netlist, instance, "WEIGHT_BITS", dot->weight_bits);
    bm_set_parameter(netlist, instance, "XNOR", dot->is_binary);
    bm_set_parameter(netlist, instance, "GROUPS", dot->groups);
    bm_set_parameter(netlist, instance, "ROW", fold->row);
    bm_set_parameter(netlist, instance, "SUM_BITS", dot->sum_bits);
    bm_set_parameter(netlist, instance, "FILTERS", fold->filters);
    bm_set_parameter(netlist, instance, "M_WORDS", beat);
    bm_set_parameter(netlist, instance, "STEPS", steps);
    struct bm_rows rows;
    int64_t bits = steps * instance->lanes * dot->weight_bits;
    if (bits && bm_add_table(netlist, instance, "FILE", "", bits, &rows))
        write_weights(&rows, dot, filters, round);
    bm_set_scan(stage, instance, &frame, fold->ports, &round, &rounds);
    return instance->out;
}
