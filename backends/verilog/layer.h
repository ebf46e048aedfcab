/* The stages that compute, and the pieces that they are made of: folds, windows and rounding. */
#ifndef BM_BACKENDS_VERILOG_LAYER_H
#define BM_BACKENDS_VERILOG_LAYER_H

#include "backends/verilog/stage.h"

struct bm_netlist_choices {
    int64_t budget;      /* see struct bm_stage */
    bool has_wide_ports; /* with as many lanes as the budget calls for */
};

/* Ends with a row of zeros. */
extern const struct bm_stage_kind bm_layer_kinds[];

bm_stage_builder bm_stage_qconv, bm_stage_binary, bm_stage_scaling, bm_stage_pad, bm_stage_bmconv,
    bm_stage_pool_max, bm_stage_rescale, bm_stage_words, bm_stage_softmax;

/* Whether a qconv just scales each channel, as a batch norm does, and so needs no buffer. */
bool bm_only_scales(const struct bm_node *n);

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

/* A bm_pool: the largest of the frame's taps, at each of `rounds`. */
const struct bm_stream *bm_add_pool(const struct bm_stage *stage, const struct bm_stream *in,
                                    const struct bm_frame *frame, int64_t ports,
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
