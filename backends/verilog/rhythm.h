/* When a module with one input and one output takes and gives beats: its handshakes without their
 * data, to the cycle.
 *
 * The timing and the depths of FIFOs are both worked out on this model, so every module keeps to
 * these rules. Its `valid` comes from registers, and no timing depends on data. While its output
 * waits, it has taken at least what it would with a latency of 1. Given one sample, it gives all
 * that sample's results, and is then as after a reset. */
#ifndef BM_BACKENDS_VERILOG_RHYTHM_H
#define BM_BACKENDS_VERILOG_RHYTHM_H

#include "backends/verilog/levels.h"

/* When a module takes and gives words. Every module is one pipeline that halts as a whole while its
 * output waits, and either reads its input directly or through a line buffer. */
struct bm_rhythm {
    int latency; /* from a step to the beat that it completes */

    /* Read directly: a beat a step, unless `takes` is given and is 0 for that step of its cycle. */
    const uint8_t *takes;
    int64_t n_takes;
    int64_t gathers;      /* steps that complete one beat, if more than one */
    const uint8_t *gives; /* in place of those two: which steps of its cycle complete a beat */
    int64_t n_gives;

    /* Through a buffer of 2^address_bits words: at each position, a window of `span` words is
     * worked on in rounds, each of which completes `burst` beats. */
    int64_t span; /* 0 if there is no buffer */
    int address_bits;
    int64_t least_words; /* that it must hold, if more than a window */
    bool is_banked;      /* then it holds just two windows, each in a RAM of 2^address_bits words */
    struct bm_levels positions;
    int64_t period; /* words from one start of the positions to the next */
    int64_t words;  /* in each sample */
    const int64_t *round_steps;
    int64_t n_rounds, burst;
    bool works_ahead; /* while its output waits, until the next burst is ready */
};

struct bm_handshake {
    bool valid, ready;
};

/* How far a module has come. It is all zeros after a reset. */
struct bm_progress {
    uint64_t pipeline; /* bit i: beats reach the output in i more cycles */
    int64_t waiting;   /* beats at the output */
    int64_t place;     /* in `takes` or `gives`, or the round */
    int64_t steps;     /* done in this round, or gathered */
    int64_t fill;      /* words in its buffer */
    bool holds_bank;   /* whose window is done */
    int64_t position[BM_MAX_RANK];
};

/* Runs one cycle of a module whose input has `words` a beat: sets in->ready for this cycle, and
 * out->valid for the next. Returns for how many more it will only count or wait, with both as they
 * are, unless a neighbour changes in->valid or out->ready: INT64_MAX for ever. */
int64_t bm_rhythm_step(const struct bm_rhythm *r, int words, struct bm_progress *s,
                       struct bm_handshake *in, struct bm_handshake *out);

/* Passes over some of those cycles. */
void bm_rhythm_skip(const struct bm_rhythm *r, struct bm_progress *s, int64_t cycles);

#endif
