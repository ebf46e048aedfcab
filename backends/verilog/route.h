/* The stages that part, join and rearrange streams, and the pieces that they are made of. */
#ifndef BM_BACKENDS_VERILOG_ROUTE_H
#define BM_BACKENDS_VERILOG_ROUTE_H

#include "backends/verilog/layer.h"

typedef const struct bm_stream *bm_stage_gatherer(const struct bm_stage *stage,
                                                  const struct bm_stream *const *in);
bm_stage_gatherer bm_stage_sum, bm_stage_product, bm_stage_concat;
bm_stage_builder bm_stage_reorder, bm_stage_slice, bm_stage_gather, bm_stage_table;

/* Whether a rescale needs bm_stage_sum(), as it has several streams, or a constant that is best
 * held for several words at a time. */
bool bm_needs_join(const struct bm_node *n);

/* Beats. */

/* The fewest words a beat that carry a stream of `type` in the budget: a divisor of its channels if
 * one will do, or else of all its words. */
int bm_beat_of(const struct bm_stage *stage, const struct bm_type *type);

/* How many of `blocks`, each of `words`, a bm_select should have in one beat. 0 if beats of `beat`
 * words meet the budget as they are, or if a block is too large for wires. */
int64_t bm_blocks_abreast(const struct bm_stage *stage, int64_t blocks, int64_t words, int beat);

/* Routing. */

/* Whether n is a run of its input's channels, which a fork can deal out. n may be NULL. */
bool bm_is_channel_slice(const struct bm_node *n);

/* A stream of the stage's node for each of `users`, of which an output is NULL. If it sets
 * `*deals`, each channel slice gets only its own words. */
const GPtrArray *bm_fork(const struct bm_stage *stage, const struct bm_stream *in,
                         const GPtrArray *users, bool *deals);

/* Of every `period` words, the `count` from `first` on. The beat must divide all three. */
const struct bm_stream *bm_keep_words(const struct bm_stage *stage, const struct bm_stream *in,
                                      int64_t period, int64_t first, int64_t count, int64_t total);

/* A FIFO for a stream of `words` a sample. It will be left out unless it is needed. */
const struct bm_stream *bm_queue(const struct bm_stage *stage, const struct bm_stream *in,
                                 int64_t words);

/* The constant, broadcast to `shape` and less `zero`, over and over in `beat` words of `bits`. */
const struct bm_stream *bm_recite(const struct bm_stage *stage, const struct bm_node *constant,
                                  const struct bm_type *shape, int64_t zero, int bits, int beat);

/* Adds an instance that takes a beat from each of `count` streams at once. */
struct bm_instance *bm_joining_instance(const struct bm_stage *stage, const char *module,
                                        const struct bm_stream *const *in, int count, int bits,
                                        int words);

/* Wires: word i of each beat out is word sources[i] of the beats in, which lie end to end. */
const struct bm_stream *bm_select(const struct bm_stage *stage, const struct bm_stream *const *in,
                                  int count, const int64_t *sources, int64_t words, int64_t beats);

#endif
