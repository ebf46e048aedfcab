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

/* Beats. */

/* The least divisor of `channels`, as words a beat, that carries `words` within the budget; or else
 * `channels`. */
int bm_beat_within(const struct bm_stage *stage, int64_t channels, int64_t words);

/* That, for the words that the stage must give. */
int bm_beat_for(const struct bm_stage *stage, int64_t channels);

/* For the input of a layer or pool, the narrowest beat that keeps up and divides `channels`; and
 * that input in such beats. */
int bm_arriving_beat(const struct bm_stage *stage, const struct bm_stream *in, int64_t channels);
const struct bm_stream *bm_arriving(const struct bm_stage *stage, const struct bm_stream *in,
                                    int64_t channels);

/* Folding. */

/* One way to share a layer's work among lanes. Each kind of hardware says which fields it uses. */
struct bm_fold {
    int64_t filters, pixels; /* that are worked on at once */
    int64_t units, ports;    /* for each filter */
    int64_t turns;           /* pixels that share an exp table */
    int64_t row;             /* words in each read */
    int64_t cycles;          /* for each sample */
    int64_t cost;            /* roughly, in LUT4s; 0 if there is no fold yet */
};

/* Lanes of one kind, for one filter. Verilator unrolls no more by default. */
enum { BM_MOST_LANES = 1024 };

/* The stage's budget, unless a layer's input cannot come so fast, at a padded pixel a cycle. */
int64_t bm_layer_budget(const struct bm_stage *stage);

/* Keeps the cheaper of two folds that take at most `allowed` cycles, or else the faster. True if
 * that is `other`. */
bool bm_prefer_fold(struct bm_fold *best, struct bm_fold other, int64_t allowed);

/* The iCE40 blocks that Yosys gives a memory; 0 if it makes it of logic. */
int64_t bm_ram_blocks(int64_t bits, int64_t depth);
int64_t bm_rom_blocks(int64_t bits, int64_t depth);

/* Costs: of a memory, of a multiplier with its adder, and of rounding a word in each cycle. */
int64_t bm_ram_cost(int64_t bits, int64_t depth);
int64_t bm_ring_cost(int64_t bits, int64_t span);
int64_t bm_rom_cost(int64_t bits, int64_t depth);
int64_t bm_product_cost(int bits, int weight_bits);
int64_t bm_round_cost(int sum_bits);

/* Of a tree that brings `count` words down to one. */
int bm_tree_levels(int64_t count);

/* Windows. */

/* Where a window goes over a stream, in beats. */
struct bm_frame {
    struct bm_levels positions;
    int64_t period;        /* from one image to the next */
    int64_t windows;       /* in each sample */
    int64_t beats;         /* in each sample */
    struct bm_levels taps; /* within a window, along the spatial axes */
    int64_t origin;        /* the offset of the first beat that a scan reads */
    int64_t span;
    bool is_banked; /* it is buffered in bm_banks, which needs the span to be the period */
};

/* Pads a stream of `shape` along each axis. */
const struct bm_stream *bm_pad_words(const struct bm_stage *stage, const struct bm_stream *in,
                                     const struct bm_type *shape, const int64_t *before,
                                     const int64_t *after, int64_t value);

/* Gives the input of a layer or pool its padding. */
const struct bm_stream *bm_pad_window(const struct bm_stage *stage, const struct bm_stream *in,
                                      int64_t value);

/* The frame over that, if a pixel is `depth` beats. With several `pixels`, the frame over what
 * bm_pixels_abreast() makes of it. */
struct bm_frame bm_frame_of(const struct bm_node *n, int64_t depth, int64_t pixels);

/* Windows of `span` beats, end to end, over `beats` in each sample. */
struct bm_frame bm_frame_of_rows(int64_t beats, int64_t span);

/* From a padded input, words that each hold what `pixels` neighbouring windows read alike. */
const struct bm_stream *bm_pixels_abreast(const struct bm_stage *stage, const struct bm_stream *in,
                                          int64_t pixels);

/* From a padded input with a pixel a beat, a window a beat. The first axis is the innermost. */
const struct bm_stream *bm_whole_windows(const struct bm_stage *stage, const struct bm_stream *in);

/* Gives an instance, whose input is whole beats, bm_window's parameters and rhythm. */
void bm_set_window(const struct bm_stage *stage, struct bm_instance *instance,
                   const struct bm_frame *frame, int64_t ports, const int64_t *round_steps,
                   int64_t n_rounds);

/* The same for bm_scan: at each of `rounds`, `ports` share the beats of `round`. */
void bm_set_scan(const struct bm_stage *stage, struct bm_instance *instance,
                 const struct bm_frame *frame, int64_t ports, const struct bm_levels *round,
                 const struct bm_levels *rounds);

/* A bm_pool: word by word, the largest of the frame's taps, at each of `rounds`. */
const struct bm_stream *bm_add_pool(const struct bm_stage *stage, const struct bm_stream *in,
                                    const struct bm_frame *frame, int64_t ports,
                                    const struct bm_levels *rounds);

/* A bm_dot for the stage's layer, whose input is padded, and has a row of each group a beat. */
struct bm_dot {
    struct bm_fold fold; /* its filters, ports and row */
    int64_t groups;      /* that are worked on at once; if several, all of each one's filters are */
    int64_t reads;       /* rows in one group's channels */
    bool is_binary;
    int weight_bits, sum_bits;
    /* Puts filter f's weights for one read, counted over the whole window. */
    void (*put_weights)(struct bm_rows *rows, const void *layer, int64_t read, int64_t f);
    const void *layer;
};
const struct bm_stream *bm_add_dot(const struct bm_stage *stage, const struct bm_stream *in,
                                   const struct bm_dot *dot);

/* Rounding. */

/* How one channel's sums become words: the result stage of (bias + sum) * multiplier + addend. */
struct bm_channel {
    struct bm_interval range; /* of bias + sum */
    int64_t bias, multiplier;
    int shift;
    int64_t addend;
};

/* A number as plus - minus, with the fewest bits set. */
struct bm_digits {
    int64_t plus, minus;
};
struct bm_digits bm_signed_digits(int64_t value);

/* The bits of a signed sum that has yet to get its bias. 0, after an error, if 64 are too few. */
int bm_sum_bits(const struct bm_stage *stage, const struct bm_channel *channels, int64_t count);

const struct bm_stream *bm_round_sums(const struct bm_stage *stage, const struct bm_stream *sums,
                                      bool is_signed, const struct bm_result *result,
                                      const struct bm_channel *channels, int64_t count);

/* The same, where the channels move on only after every `repeats` beats. */
const struct bm_stream *bm_round_runs(const struct bm_stage *stage, const struct bm_stream *sums,
                                      bool is_signed, const struct bm_result *result,
                                      const struct bm_channel *channels, int64_t count,
                                      int64_t repeats);

#endif
