/* Stages: the hardware for one node of a raw graph, and the pieces that several are made of.
 *
 * A builder adds instances that read `in`, and returns the stream of the node's words in row-major
 * order, or NULL after an error. */
#ifndef BM_BACKENDS_VERILOG_STAGE_H
#define BM_BACKENDS_VERILOG_STAGE_H

#include "backends/verilog/netlist.h"
#include "ops/integer/integer.h"

/* What the stages that follow ask of a node's stream. */
struct bm_demand {
    int64_t words;    /* that it must carry for each sample, with any padding that is put in */
    int64_t multiple; /* of the words in a beat; 0 if that may be any number */
};

struct bm_stage {
    struct bm_netlist *netlist;
    const struct bm_node *node;
    const char *name; /* starts its instances' names */
    int64_t budget;   /* cycles a sample; a stage that cannot meet it is as fast as it can be */
    struct bm_demand demand;
};

typedef const struct bm_stream *bm_stage_builder(const struct bm_stage *stage,
                                                 const struct bm_stream *in);
bm_stage_builder bm_stage_qconv, bm_stage_binary, bm_stage_scaling, bm_stage_pad, bm_stage_bmconv,
    bm_stage_pool_max, bm_stage_reorder, bm_stage_rescale, bm_stage_words, bm_stage_softmax;

/* Whether a qconv just scales each channel, as a batch norm does, and so needs no buffer. */
bool bm_only_scales(const struct bm_node *n);

/* False after an error for every node of a raw graph that has no hardware. */
bool bm_check_hardware(const struct bm_graph *raw);

struct bm_netlist_choices {
    int64_t budget;     /* see struct bm_stage */
    bool spares_queues; /* has only those that prevent deadlock */
};

/* The netlist of such a graph, once it is separated. Its buffers are still to be sized. NULL after
 * an error. */
struct bm_netlist *bm_build_netlist(const struct bm_graph *g, const char *name,
                                    struct bm_netlist_choices choices, struct bm_files *files);

/* The operand that streams in: the first that is not constant. */
const struct bm_node *bm_streamed_input(const struct bm_node *n);

/* Adds an instance that is named after the stage and its module. */
struct bm_instance *bm_stage_instance(const struct bm_stage *stage, const char *module,
                                      const struct bm_stream *in, int bits, int words);

static inline int64_t bm_channels_of(const struct bm_node *n)
{
    return n->type.rank ? n->type.dim[n->type.rank - 1] : 1;
}

/* Routing. */

/* Whether n is a run of its input's channels, which a fork can deal out; and the first of them. */
bool bm_is_channel_slice(const struct bm_node *n);
int64_t bm_first_channel(const struct bm_node *slice);

/* A stream of the stage's node for each of `users`; a channel slice gets only its own words. */
const GPtrArray *bm_fork(const struct bm_stage *stage, const struct bm_stream *in,
                         const GPtrArray *users);

/* A FIFO for the words of `carried`. */
const struct bm_stream *bm_queue(const struct bm_stage *stage, const struct bm_node *carried,
                                 const struct bm_stream *in, int64_t least_words);

/* From a stream for each of the node's inputs: their plain sum, or their channels in turn. */
const struct bm_stream *bm_join(const struct bm_stage *stage, const struct bm_stream *const *in);
const struct bm_stream *bm_merge(const struct bm_stage *stage, const struct bm_stream *const *in);

/* Folding. */

/* The fewest words a beat that meet the budget, of the numbers that divide `channels`. */
int bm_beat_for(const struct bm_stage *stage, int64_t channels);

/* One way to share a window's work among lanes. */
struct bm_fold {
    int64_t groups, lanes; /* `lanes` in each group */
    int64_t steps;         /* for each window */
    int64_t cost;          /* roughly, in LUT4s; 0 if there is no fold yet */
};

/* Keeps the cheaper of two folds that take at most `allowed` steps, or else the faster. True if
 * that is `other`. */
bool bm_prefer_fold(struct bm_fold *best, struct bm_fold other, int64_t allowed);

/* Windows. */

/* Where a window goes over a stream, in words. */
struct bm_frame {
    struct bm_levels positions;
    int64_t period;        /* from one image to the next */
    int64_t windows;       /* in each sample */
    struct bm_levels taps; /* within a window, along the spatial axes */
    int64_t origin;        /* the offset of the first word that a scan reads */
    int64_t span;
    int64_t abreast; /* neighbouring channels that a scan reads alike, each on its own ports */
    bool is_banked;  /* it is buffered in bm_banks, which needs the span to be the period */
};

/* Pads a stream of `shape` along each axis. Its beats must divide the last axis and that padding.
 */
const struct bm_stream *bm_pad_words(const struct bm_stage *stage, const struct bm_stream *in,
                                     const struct bm_type *shape, const int64_t *before,
                                     const int64_t *after, int64_t value);

/* For a BM_WINDOWED node or a layer: pads `*stream` with `value`, and gives the frame over that. */
struct bm_frame bm_pad_for_window(const struct bm_stage *stage, const struct bm_stream **stream,
                                  int64_t value);

/* Windows of `span` words, end to end, over the node's input. */
struct bm_frame bm_frame_of_rows(const struct bm_stage *stage, int64_t span);

/* Gives an instance bm_window's parameters and rhythm, with `ports` read ports. */
void bm_set_window(const struct bm_stage *stage, struct bm_instance *instance,
                   const struct bm_frame *frame, int64_t ports, const int64_t *round_steps,
                   int64_t n_rounds);

/* The same for bm_scan: at each of `rounds`, `ports` share the words of `round`. */
void bm_set_scan(const struct bm_stage *stage, struct bm_instance *instance,
                 const struct bm_frame *frame, int64_t ports, const struct bm_levels *round,
                 const struct bm_levels *rounds);

/* A bm_dot for the stage's layer. */
struct bm_dot {
    struct bm_fold fold; /* its groups are the filters computed at once, and its lanes the ports */
    int64_t reads;       /* of the buffer, for one group's channels */
    int64_t row;         /* words in each read; 0 unless the layer is binary */
    int weight_bits, sum_bits, beat;
    /* Puts filter f's weights for one read, counted over the whole window. */
    void (*put_weights)(struct bm_rows *rows, const void *layer, int64_t read, int64_t f);
    const void *layer;
};
const struct bm_stream *bm_add_dot(const struct bm_stage *stage, const struct bm_stream *in,
                                   const struct bm_frame *frame, const struct bm_dot *dot);

/* Rounding. */

/* How one channel's sums become words: the result stage of (bias + sum) * multiplier + addend. */
struct bm_channel {
    struct bm_interval range; /* of bias + sum */
    int64_t bias, multiplier;
    int shift;
    int64_t addend;
};

/* The bits of a signed sum that has yet to get its bias. 0, after an error, if 64 are too few. */
int bm_sum_bits(const struct bm_stage *stage, const struct bm_channel *channels, int64_t count);

const struct bm_stream *bm_round_sums(const struct bm_stage *stage, const struct bm_stream *sums,
                                      bool is_signed, const struct bm_result *result,
                                      const struct bm_channel *channels, int64_t count);

#endif
