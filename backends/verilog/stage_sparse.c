/* A layer that follows a schedule of its weights: pad, bm_taps, bm_sparse, bm_round, bm_pool.
 *
 * A filter's terms, longest first, are dealt in turn to its units, so the first unit is never the
 * first to finish; a unit's ports share each term's weights. A port costs an address adder, a
 * column of the schedule and a copy of the buffer, so it pays to serve several pixels from each.
 * Their results then come filter by filter, and a small buffer puts them back in order.
 *
 * A branch that takes several steps leaves its exp table idle in all but one. So several pixels can
 * take turns at one table, if every branch is padded to a multiple of so many steps. */
#include "backends/verilog/terms.h"

enum {
    MOST_PIXELS = 64,
    MOST_TURNS = 8,
    BEATS_TRIED = 3,    /* for the results, from the narrowest that keeps up */
    ABREAST_COST = 130, /* of the counters in the delay line and in the buffer that reorders */
};

static int64_t terms_of(const struct bm_terms *terms, int64_t f)
{
    return terms->starts[f + 1] - terms->starts[f];
}

static int64_t term_steps(const struct bm_term *term, const struct bm_fold *fold)
{
    return ((term->length - 1) / (fold->ports * fold->turns) + 1) * fold->turns;
}

/* For the filters that are worked on together, from `first`. */
static int64_t round_steps(const struct bm_terms *terms, int64_t first, const struct bm_fold *fold)
{
    int64_t most = fold->turns;
    for (int64_t f = first; f < first + fold->filters; f++) {
        int64_t steps = (terms_of(terms, f) + fold->units - 1) / fold->units * fold->turns;
        if (terms->longest > fold->ports * fold->turns)
            for (int64_t t = terms->starts[f]; t < terms->starts[f + 1]; t += fold->units)
                steps += term_steps(&terms->terms[t], fold) - fold->turns;
        most = MAX(most, steps);
    }
    return most;
}

/* Folding. */

struct search {
    const struct bm_stage *stage;
    const struct bm_terms *terms;
    int words; /* in a beat of the input */
    int64_t budget;
    struct bm_fold best;

    /* For the pixels that are being tried: */
    struct bm_frame frame;
    int64_t arriving; /* cycles */
    int64_t fixed_cost;
};

static int64_t fold_cost(const struct search *s, const struct bm_fold *fold, int64_t steps)
{
    const struct bm_terms *terms = s->terms;
    int64_t teams = (fold->pixels - 1) / fold->turns + 1;
    int64_t unit = fold->pixels * bm_product_cost(terms->bits, terms->weight_bits);
    if (terms->exp_bits)
        unit = fold->pixels * bm_lanes_cost(terms, fold->ports, terms->longest > fold->ports) +
               (fold->pixels - teams) * terms->index_bits + teams * bm_exp_cost(terms);
    int64_t sums = (teams + (fold->pixels > 1 ? fold->pixels : 0)) * terms->sum_bits;
    int64_t ports = fold->filters * fold->units * fold->ports;
    int64_t word_bits = fold->pixels * terms->bits;
    int address_bits = bm_unsigned_bits(s->frame.span * fold->row);
    int64_t port = address_bits + (fold->row - 1) * word_bits * 3 / 4 +
                   bm_ring_cost(fold->row * word_bits, s->frame.span);
    return s->fixed_cost + fold->filters * bm_round_cost(terms->sum_bits) +
           fold->filters * (fold->units * unit + sums) + ports * port +
           bm_rom_cost(ports * (address_bits + terms->weight_bits + 1), steps);
}

/* The sizes worth trying: every small one, then steps of a sixteenth, and `largest` itself. */
static int64_t next_size(int64_t size, int64_t largest)
{
    return size < largest ? MIN(size + 1 + size / 16, largest) : size + 1;
}

/* Adds units until the fold is fast enough. */
static void try_units(struct search *s, struct bm_fold fold)
{
    const struct bm_terms *terms = s->terms;
    int64_t most = CLAMP(terms->most, 1, BM_MOST_LANES);
    int64_t work = terms->weights * s->frame.windows / (fold.filters * fold.ports);
    for (fold.units = CLAMP(work / s->budget, 1, most); fold.units <= most;
         fold.units = next_size(fold.units, most)) {
        int64_t steps = 0;
        int64_t cycles = 0;
        for (int64_t f = 0; f < terms->filters; f += fold.filters) {
            int64_t round = round_steps(terms, f, &fold);
            steps += round;
            cycles += MAX(round, fold.pixels) * s->frame.windows;
        }
        fold.cycles = MAX(cycles, s->arriving);
        fold.cost = fold_cost(s, &fold, steps);
        bm_prefer_fold(&s->best, fold, s->budget);
        if (cycles <= s->budget)
            break;
    }
}

/* Most of what the delay line takes it drops, so the rest may have time to go on in narrower beats.
 */
static int64_t choose_row(struct search *s, int64_t pixels)
{
    const struct bm_node *n = s->stage->node;
    int64_t channels = bm_last_dim(n->in[0]);
    int64_t taken = bm_frame_of(n, channels, 1).beats;
    int64_t kept = bm_frame_of(n, channels, pixels).beats;
    int64_t row = 0;
    do {
        row++;
        s->arriving = (taken - kept) / s->words + kept / row;
    } while (row < s->words && (s->words % row || s->arriving > s->budget));
    s->frame = bm_frame_of(n, channels / row, pixels);
    return row;
}

static void try_pixels(struct search *s, int64_t pixels)
{
    const struct bm_terms *terms = s->terms;
    struct bm_fold fold = {.pixels = pixels, .row = choose_row(s, pixels)};
    int64_t depth = bm_last_dim(s->stage->node->in[0]) / s->words;
    s->fixed_cost = (s->words > fold.row) * s->words * pixels * terms->bits;
    if (pixels > 1)
        s->fixed_cost += ABREAST_COST + bm_ram_cost(s->words * (pixels - 1) * terms->bits, depth) +
                         bm_ram_cost(CHAR_BIT, 2 * pixels * terms->filters);
    int64_t longest = CLAMP(terms->longest, 1, BM_MOST_LANES);
    fold.filters = bm_beat_for(s->stage, terms->filters);
    for (int tried = 0; tried < BEATS_TRIED && fold.filters <= terms->filters; fold.filters++) {
        if (terms->filters % fold.filters)
            continue;
        tried++;
        for (fold.ports = 1; fold.ports <= longest; fold.ports = next_size(fold.ports, longest)) {
            int64_t most_turns = MIN(MIN((longest - 1) / fold.ports + 1, pixels), MOST_TURNS);
            for (fold.turns = 1; fold.turns <= most_turns; fold.turns++)
                try_units(s, fold);
        }
    }
}

struct bm_fold bm_fold_sparse(const struct bm_stage *stage, int words, const struct bm_terms *terms)
{
    const struct bm_type *y = &stage->node->type;
    struct search s = {stage, terms, words, .budget = bm_layer_budget(stage)};
    int64_t width = y->rank > 2 ? y->dim[y->rank - 2] : 1;
    for (int64_t pixels = 1; pixels <= MIN(width, MOST_PIXELS); pixels++)
        if (width % pixels == 0)
            try_pixels(&s, pixels);
    return s.best;
}

/* The schedule. */

/* What one port does in one step; and, for a unit's first port, the unit's flags. */
struct slot {
    int32_t address, weight; /* the address is in words */
    bool continues, subtracts;
};

struct schedule {
    const struct bm_node *node;
    const struct bm_terms *terms;
    struct bm_fold fold;
    struct bm_levels inputs;
    int64_t ports, steps; /* in all */
    int offset_bits, place_bits;
    struct slot *slots; /* [steps][ports] */
    bool *ends;         /* [steps] */
};

static void deal_terms(const struct schedule *s, int64_t f, int64_t unit, struct slot *slots)
{
    const struct bm_terms *terms = s->terms;
    for (int64_t t = terms->starts[f] + unit; t < terms->starts[f + 1]; t += s->fold.units) {
        const struct bm_term *term = &terms->terms[t];
        int64_t steps = term_steps(term, &s->fold);
        for (int64_t step = 0; step < steps; step++, slots += s->ports) {
            int64_t first = step * s->fold.ports;
            for (int64_t i = first; i < MIN(first + s->fold.ports, term->length); i++) {
                struct bm_weight w = term->weights[i];
                int64_t address =
                    bm_first_input(s->node, f) + bm_levels_address(&s->inputs, w.input);
                slots[i - first] = (struct slot){(int32_t)address, .weight = w.value};
            }
            slots->continues = step + 1 < steps;
            slots->subtracts = term->subtracts && step + s->fold.turns >= steps;
        }
    }
}

static void write_row(const struct schedule *s, int64_t step, struct bm_rows *rows)
{
    int64_t before = (step + s->steps - 1) % s->steps;
    const struct slot *late = s->slots + before * s->ports;
    for (int64_t p = 0; p < s->ports; p++)
        bm_put_field(rows, s->slots[step * s->ports + p].address / s->fold.row, s->offset_bits);
    for (int64_t p = 0; p < s->ports; p++) {
        bm_put_field(rows, late[p].weight, s->terms->weight_bits);
        bm_put_field(rows, late[p].address % s->fold.row, s->place_bits);
    }
    bool is_mid_turn = step % s->fold.turns != 0; /* even an idle unit's table is still in use */
    for (int64_t p = 0; s->terms->exp_bits && p < s->ports; p += s->fold.ports)
        bm_put_field(rows, (late[p].continues || is_mid_turn) | late[p].subtracts << 1, 2);
    bm_put_field(rows, s->ends[before], 1);
    bm_end_row(rows);
}

static void write_schedule(struct schedule *s, const int64_t *rounds, struct bm_rows *rows)
{
    g_autofree struct slot *slots = s->slots = g_new0(struct slot, (size_t)(s->steps * s->ports));
    g_autofree bool *ends = s->ends = g_new0(bool, (size_t)s->steps);
    int64_t step = 0;
    for (int64_t first = 0; first < s->terms->filters; first += s->fold.filters) {
        for (int64_t u = 0; u < s->fold.filters * s->fold.units; u++)
            deal_terms(s, first + u / s->fold.units, u % s->fold.units,
                       slots + step * s->ports + u * s->fold.ports);
        step += *rounds++;
        ends[step - 1] = true;
    }
    for (step = 0; step < s->steps; step++)
        write_row(s, step, rows);
}

static void add_schedule(const struct bm_stage *stage, struct bm_instance *sparse,
                         const struct bm_terms *terms, struct bm_fold fold)
{
    struct bm_netlist *netlist = stage->netlist;
    const struct bm_node *n = stage->node;
    int64_t channels = bm_last_dim(n->in[0]);
    struct bm_frame frame = bm_frame_of(n, channels / fold.row, fold.pixels);
    struct bm_levels taps = bm_frame_of(n, channels, fold.pixels).taps;
    struct schedule s = {n,
                         terms,
                         fold,
                         bm_neuron_inputs(n, &taps),
                         fold.filters * fold.units * fold.ports,
                         .offset_bits = bm_unsigned_bits(frame.span - 1),
                         .place_bits = bm_tree_levels(fold.row)};
    int64_t n_rounds = terms->filters / fold.filters;
    int64_t *rounds = BM_NEW(netlist->ctx, int64_t, (size_t)n_rounds);
    for (int64_t i = 0; i < n_rounds; i++) {
        rounds[i] = round_steps(terms, i * fold.filters, &fold);
        s.steps += rounds[i];
    }
    bm_set_parameter(netlist, sparse, "STEPS", s.steps);
    bm_set_parameter(netlist, sparse, "ACCUMULATES", s.steps > n_rounds * fold.turns);
    int64_t row_bits = s.ports * (s.offset_bits + s.place_bits + terms->weight_bits) +
                       (terms->exp_bits ? 2 * s.ports / fold.ports : 0) + 1;
    struct bm_rows rows;
    if (bm_add_table(netlist, sparse, "FILE", "", s.steps * row_bits, &rows))
        write_schedule(&s, rounds, &rows);
    bm_set_window(stage, sparse, &frame, s.ports, rounds, n_rounds);
    sparse->cycles = fold.cycles;
}

/* From [filters][pixels] to [pixels][filters]. */
static const struct bm_stream *in_pixel_order(const struct bm_stage *stage,
                                              const struct bm_stream *in, int64_t pixels)
{
    int64_t depth = bm_last_dim(stage->node) / in->words;
    if (pixels == 1 || depth == 1)
        return in;
    struct bm_frame frame =
        bm_frame_of_rows(bm_type_count(&stage->node->type) / in->words, pixels * depth);
    return bm_add_pool(stage, in, &frame, 1, &(struct bm_levels){2, {depth, pixels}, {pixels, 1}});
}

const struct bm_stream *bm_add_sparse(const struct bm_stage *stage, const struct bm_stream *in,
                                      const struct bm_terms *terms, struct bm_fold fold)
{
    struct bm_netlist *netlist = stage->netlist;
    in = bm_pixels_abreast(stage, bm_pad_window(stage, in, terms->padding), fold.pixels);
    in = bm_whole_beats(netlist, bm_rebeat(stage, in, (int)fold.row));

    struct bm_instance *sparse =
        bm_stage_instance(stage, "sparse", in, terms->sum_bits, (int)fold.filters);
    bool continues = terms->longest > fold.ports;
    sparse->lanes = fold.pixels * fold.filters * fold.units * fold.ports;
    sparse->rhythm.latency = (terms->exp_bits ? bm_branch_latency(fold.ports, continues) : 1) +
                             (fold.turns > 1 ? fold.turns : 0) + bm_tree_levels(fold.units) + 2;
    sparse->rhythm.burst = fold.pixels;
    sparse->rhythm.works_ahead = true;
    bm_set_terms(stage, sparse, terms);
    bm_set_parameter(netlist, sparse, "WEIGHT_BITS", terms->weight_bits);
    bm_set_parameter(netlist, sparse, "S_WORDS", fold.row);
    bm_set_parameter(netlist, sparse, "PIXELS", fold.pixels);
    bm_set_parameter(netlist, sparse, "UNITS", fold.units);
    bm_set_parameter(netlist, sparse, "LANES", fold.ports);
    bm_set_parameter(netlist, sparse, "CONTINUES", continues);
    bm_set_parameter(netlist, sparse, "TURNS", fold.turns);
    add_schedule(stage, sparse, terms, fold);

    const struct bm_stream *words =
        bm_round_runs(stage, sparse->out, !terms->exp_bits, bm_result_of(stage->node),
                      terms->channels, terms->filters, fold.pixels);
    return words ? in_pixel_order(stage, words, fold.pixels) : NULL;
}
