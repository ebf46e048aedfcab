/* bmconv: a conv or fc layer in BM form. */
#include "runtime/kernels/bmconv.h"

#include "ops/integer/vector.h"
#include "runtime/kernels/bmconv_lanes.h"

enum { LOG_ENTRIES = 256, MIN_SHIFT = -7, MAX_SHIFT = 15 };

struct bm_branch_counts bm_count_branches(const struct bm_node *layer)
{
    const struct bm_node *weights = layer->in[BM_BMCONV_WEIGHT];
    const uint8_t *weight = weights->data;
    const int32_t *index = layer->in[BM_BMCONV_INDEX]->data;
    int64_t length = bm_last_dim(weights);
    int64_t fan_in = bm_fan_in(layer);
    struct bm_branch_counts counts = {0};
    for (int64_t start = 0, end = bm_type_count(&weights->type); start < end; start += length) {
        int64_t live = 0;
        for (int64_t i = start; i < start + length; i++) {
            live += weight[i] != BM_DROPPED;
            counts.reads_negative_parts |= weight[i] != BM_DROPPED && index[i] >= fan_in;
        }
        counts.weights += live;
        counts.branches += live > 0;
        counts.longest = MAX(counts.longest, live);
    }
    return counts;
}

void bm_bmconv_sums(const struct bm_node *n, struct bm_interval *sums)
{
    const struct bm_type *shape = &n->in[BM_BMCONV_WEIGHT]->type;
    const uint8_t *weight = n->in[BM_BMCONV_WEIGHT]->data;
    const int32_t *index = n->in[BM_BMCONV_INDEX]->data;
    const int32_t *bias = n->in[BM_BMCONV_BIAS]->data;
    const uint8_t *log_table = n->in[BM_BMCONV_LOG]->data;
    const uint8_t *exp_table = n->in[BM_BMCONV_EXP]->data;
    struct bm_interval x = bm_centred_range(&n->in[0]->type.word);
    int64_t fan_in = bm_fan_in(n);
    int64_t last = bm_last_dim(n->in[BM_BMCONV_EXP]) - 1;
    for (int64_t f = 0; f < shape->dim[0]; f++) {
        sums[f] = (struct bm_interval){bias[f], bias[f]};
        for (int64_t k = 0; k < 2 * shape->dim[2]; k++) {
            int best = 0;
            for (int64_t i = 0; i < shape->dim[3]; i++, index++, weight++)
                best = MAX(best, log_table[*index < fan_in ? x.max : -x.min] - *weight);
            if (k < shape->dim[2])
                sums[f].max += exp_table[MIN(best, last)];
            else
                sums[f].min -= exp_table[MIN(best, last)];
        }
    }
}

static bool check_curve(struct bm_graph *g, const struct bm_node *table, const char *what,
                        int64_t length)
{
    return bm_need_table(g, table, what, BM_TYPE(BM_U8, length)) &&
           bm_need_rising(g, table, what) &&
           (*(const uint8_t *)table->data == 0 || BM_FAIL(g, "%s must start with 0", what));
}

static bool check_branches(struct bm_graph *g, const struct bm_node *n)
{
    const struct bm_node *index = n->in[BM_BMCONV_INDEX];
    if (index->type.rank != 4 || bm_type_count(&index->type) == 0)
        return BM_FAIL(g, "the index is %s, but must be i32[filters,2,branches,length], not empty",
                       bm_type_text(g->ctx, &index->type));
    int64_t branches = index->type.dim[2];
    int64_t length = index->type.dim[3];
    return bm_need_table(g, index, "the index",
                         BM_TYPE(BM_I32, bm_last_dim(n), 2, branches, length)) &&
           bm_need_table(g, n->in[BM_BMCONV_WEIGHT], "the weight",
                         BM_TYPE(BM_U8, bm_last_dim(n), 2, branches, length)) &&
           bm_check_between(g, "the number of inputs to a neuron", bm_fan_in(n), 1,
                            BM_LIST_REACH / 2) &&
           bm_need_values(g, index, "the index", 0, 2 * bm_fan_in(n) - 1);
}

static bool bmconv_infer(struct bm_graph *g, struct bm_node *n)
{
    int64_t filters = bm_type_count(&n->in[BM_BMCONV_BIAS]->type);
    const struct bm_node *exp_table = n->in[BM_BMCONV_EXP];
    if (bm_result_of(n)->ties_to_even)
        return BM_FAIL(g, "a BM layer cannot round halves to even");
    return bm_need_words(g, n->in[0]) &&
           bm_check_between(g, "the number of bits in the input", n->in[0]->type.word.bits, 1, 8) &&
           bm_infer_conv(g, n, filters) && check_branches(g, n) &&
           bm_need_table(g, n->in[BM_BMCONV_BIAS], "the bias", BM_TYPE(BM_I32, filters)) &&
           bm_need_table(g, n->in[BM_BMCONV_SHIFT], "the shift", BM_TYPE(BM_I8, filters)) &&
           bm_need_values(g, n->in[BM_BMCONV_SHIFT], "the shift", MIN_SHIFT, MAX_SHIFT) &&
           check_curve(g, n->in[BM_BMCONV_LOG], "the log table", LOG_ENTRIES) &&
           check_curve(g, exp_table, "the exp table",
                       bm_type_count(&exp_table->type) > 64 ? 128 : 64) &&
           bm_infer_result(g, n, bm_result_of(n));
}

static void append(GArray *list, int32_t value)
{
    g_array_append_val(list, value);
}

struct branch {
    int64_t first, live; /* its first weight, and how many are not dropped */
};

static int longest_first(const void *a, const void *b)
{
    const struct branch *x = a;
    const struct branch *y = b;
    return x->live != y->live ? (x->live < y->live) - (x->live > y->live)
                              : (x->first > y->first) - (x->first < y->first);
}

struct lister {
    GArray *list;
    const struct bm_node *layer;
    const int32_t *offsets; /* of this group */
    int64_t length;
};

static void list_weight(const struct lister *l, int32_t index, int weight)
{
    int32_t offset = l->offsets ? l->offsets[index] : index;
    assert(offset < BM_LIST_REACH);
    append(l->list, (int32_t)((uint32_t)offset << 8 | (uint32_t)weight));
}

static void list_weights(const struct lister *l, struct branch branch)
{
    const uint8_t *weight = l->layer->in[BM_BMCONV_WEIGHT]->data;
    const int32_t *index = l->layer->in[BM_BMCONV_INDEX]->data;
    const int64_t end = branch.first + bm_last_dim(l->layer->in[BM_BMCONV_WEIGHT]);
    /* A weight past every code never wins, so it need be no larger. */
    const int most = ((const uint8_t *)l->layer->in[BM_BMCONV_LOG]->data)[LOG_ENTRIES - 1];
    int64_t least = branch.first;
    for (int64_t i = branch.first; i < end; i++)
        least = weight[i] < weight[least] ? i : least;
    list_weight(l, index[least], weight[least]);
    for (int64_t i = branch.first; i < end; i++)
        if (i != least && weight[i] != BM_DROPPED)
            list_weight(l, index[i], MIN(weight[i] - weight[least], most));
    for (int64_t k = branch.live; k < l->length; k++)
        list_weight(l, index[least], 0);
}

static void list_run(const struct lister *l, const struct branch *branches, int32_t count)
{
    append(l->list, count);
    for (int32_t k = 0; k < count; k++)
        list_weights(l, branches[k]);
}

static void list_runs(const struct lister *l, const struct branch *sorted, int32_t count)
{
    guint runs_at = l->list->len;
    append(l->list, 0);
    for (int32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].live == sorted[first].live)
            end++;
        g_array_index(l->list, int32_t, runs_at)++;
        append(l->list, (int32_t)sorted[first].live);
        list_run(l, sorted + first, end - first);
    }
}

/* The live branches of one sign of one filter. */
static void list_branches(const struct lister *l, int64_t first)
{
    const struct bm_type *shape = &l->layer->in[BM_BMCONV_WEIGHT]->type;
    const uint8_t *weight = l->layer->in[BM_BMCONV_WEIGHT]->data;
    g_autofree struct branch *branches = g_new(struct branch, (size_t)shape->dim[2]);
    int32_t count = 0;
    for (int64_t k = 0; k < shape->dim[2]; k++, first += shape->dim[3]) {
        branches[count] = (struct branch){first, 0};
        for (int64_t i = first; i < first + shape->dim[3]; i++)
            branches[count].live += weight[i] != BM_DROPPED;
        count += branches[count].live > 0;
    }
    qsort(branches, (size_t)count, sizeof *branches, longest_first);
    (l->length ? list_run : list_runs)(l, branches, count);
}

struct bm_ref bm_branch_list(struct bm_plan *plan, const struct bm_node *layer,
                             const int32_t *offsets, int64_t length)
{
    struct lister l = {g_array_new(false, false, sizeof(int32_t)), layer, NULL, length};
    bm_own(plan->ctx, l.list, (GDestroyNotify)g_array_unref);
    int64_t filters = bm_last_dim(layer);
    int64_t in_group = filters / ((const struct bm_conv *)layer->attrs)->groups;
    int64_t one_sign = bm_type_span(&layer->in[BM_BMCONV_WEIGHT]->type, 2, 4);
    for (int64_t f = 0; f < filters; f++) {
        l.offsets = offsets ? offsets + f / in_group * 2 * bm_fan_in(layer) : NULL;
        append(l.list, (int32_t)bm_load_int(layer->in[BM_BMCONV_BIAS]->data, BM_I32, f));
        append(l.list, (int32_t)bm_load_int(layer->in[BM_BMCONV_SHIFT]->data, BM_I8, f));
        for (int sign = 0; sign < 2; sign++)
            list_branches(&l, (2 * f + sign) * one_sign);
    }
    return bm_ref_const(plan, BM_I32, l.list->len, l.list->data);
}

struct bm_ref bm_code_tables(struct bm_plan *plan, const struct bm_node *layer, int64_t parts)
{
    const struct bm_word *word = &layer->in[0]->type.word;
    const uint8_t *log_table = layer->in[BM_BMCONV_LOG]->data;
    uint8_t *tables = BM_NEW(plan->ctx, uint8_t, (size_t)parts * LOG_ENTRIES);
    for (int64_t i = 0; i < parts * LOG_ENTRIES; i++) {
        int64_t value = (word->is_signed ? (int8_t)i : (uint8_t)i) - word->zero;
        tables[i] = log_table[CLAMP(i < LOG_ENTRIES ? value : -value, 0, UINT8_MAX)];
    }
    return bm_ref_const(plan, BM_U8, (size_t)parts * LOG_ENTRIES, tables);
}

/* With filters across the vector, every weight's place is visited, live or not. */
static bool lower_lanes(struct bm_plan *plan, const struct bm_node *n,
                        struct bm_branch_counts counts)
{
    const struct bm_type *shape = &n->in[BM_BMCONV_WEIGHT]->type;
    const int32_t *index = n->in[BM_BMCONV_INDEX]->data;
    const uint8_t *weight = n->in[BM_BMCONV_WEIGHT]->data;
    struct bm_bmconv_lanes_params p = {bm_patch_params(n),
                                       bm_result_params(bm_result_of(n)),
                                       (int32_t)shape->dim[2],
                                       (int32_t)shape->dim[3],
                                       1 + counts.reads_negative_parts,
                                       (int32_t)bm_last_dim(n->in[BM_BMCONV_EXP])};
    int64_t lanes = plan->isa->vector_bytes;
    int64_t places = bm_type_span(shape, 1, 4);
    int64_t count = bm_round_up(p.patch.filters, lanes) * places;
    int64_t part = bm_round_up(p.patch.fan_in, lanes);
    if (p.patch.groups > 1 || count > 2 * counts.weights || p.parts * part > UINT16_MAX ||
        p.branches > INT16_MAX / UINT8_MAX)
        return false;
    uint16_t *indices = BM_NEW(plan->ctx, uint16_t, (size_t)count);
    uint8_t *weights = memset(BM_NEW(plan->ctx, uint8_t, (size_t)count), BM_DROPPED, (size_t)count);
    for (int64_t i = 0; i < bm_type_count(shape); i++) {
        int64_t f = i / places;
        int64_t at = (f / lanes * places + i % places) * lanes + f % lanes;
        weights[at] = weight[i];
        if (weight[i] != BM_DROPPED)
            indices[at] = (uint16_t)(index[i] / p.patch.fan_in * part + index[i] % p.patch.fan_in);
    }
    BM_CALL(plan, bmconv_lanes, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_ref_const(plan, BM_U16, (size_t)count, indices),
            bm_ref_const(plan, BM_U8, (size_t)count, weights),
            bm_ref_of(plan, n->in[BM_BMCONV_BIAS]), bm_ref_of(plan, n->in[BM_BMCONV_SHIFT]),
            bm_code_tables(plan, n, p.parts), bm_ref_of(plan, n->in[BM_BMCONV_EXP]),
            bm_ref_scratch(plan, (size_t)(p.parts * part)),
            bm_ref_scratch(plan, (size_t)(places * lanes)), plan->overflow,
            bm_ref_share(plan, (double)count * bm_patch_count(&p.patch)));
    return true;
}

static void bmconv_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_branch_counts counts = bm_count_branches(n);
    if (lower_lanes(plan, n, counts))
        return;
    struct bm_bmconv_params p = {bm_patch_params(n), bm_result_params(bm_result_of(n)),
                                 (int32_t)bm_last_dim(n->in[BM_BMCONV_EXP]) - 1,
                                 counts.reads_negative_parts};
    size_t fan_in = (size_t)p.patch.fan_in;
    BM_CALL(plan, bmconv, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]),
            bm_branch_list(plan, n, NULL, 0), bm_ref_of(plan, n->in[BM_BMCONV_LOG]),
            bm_ref_of(plan, n->in[BM_BMCONV_EXP]), bm_ref_scratch(plan, fan_in * sizeof(int64_t)),
            bm_ref_scratch(plan, 2 * fan_in), plan->overflow);
}

static const struct bm_attr bmconv_attrs[] = {
    BM_CONV_ATTRS,
    BM_RESULT_ATTRS(struct bm_integer_conv, result.),
    {0},
};

static const char *const bmconv_examples[] = {
    BM_EXAMPLE_BRANCHES
    "input x: f32[2,5,9,2]; q = quantize(x, bits=8, signed=true, scale=0.02)\n"
    "output bmconv(q, i, w, b, s, logs, exps, kernel=[2,2], stride=[1,2], dilation=[1,1], "
    "pad_before=[1,0], pad_after=[0,1], bits=8, min=0)",
    BM_EXAMPLE_BRANCHES "input x: f32[1,8]; q = quantize(x, bits=8, signed=true, scale=0.02)\n"
                        "output bmconv(q, i, w, b, s, logs, exps, bits=12, signed=true)",
    NULL,
};

const struct bm_op bm_op_bmconv = {
    .name = "bmconv",
    .doc = "A conv or fc layer in BM form, on words of at most 8 bits.",
    .inputs = BM_BMCONV_INPUTS,
    .traits = BM_LAYER | BM_WINDOWED,
    BM_ATTRS(struct bm_integer_conv, bmconv_attrs),
    .defaults = &(const struct bm_integer_conv){.conv.groups = 1, .result = BM_DEFAULT_RESULT},
    .infer = bmconv_infer,
    .lower = bmconv_lower,
    .examples = bmconv_examples,
};
