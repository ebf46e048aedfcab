/* How an 8-bit image becomes a model's input: (byte * scale - mean) / std, in the model's layout.
 */
#ifndef BM_DATA_PREPROCESS_H
#define BM_DATA_PREPROCESS_H

#include "ir/graph.h"

enum { BM_MAX_CHANNELS = 4 };

struct bm_preprocess {
    float scale;
    int channels; /* how many means and deviations there are; 1 serves every channel */
    float mean[BM_MAX_CHANNELS], std[BM_MAX_CHANNELS];
};
#define BM_DEFAULT_PREPROCESS \
    ((struct bm_preprocess){.scale = 1.0F / 255, .channels = 1, .std = {1}})

/* Sets "scale", "mean" or "std" from numbers with commas. False after an error. */
bool bm_preprocess_set(struct bm_ctx *ctx, const struct bm_loc *loc, struct bm_preprocess *p,
                       const char *key, const char *text);

/* As the options that give it: "--scale 1 --mean 0.5 --std 0.25". */
const char *bm_preprocess_text(struct bm_ctx *ctx, const struct bm_preprocess *p);

/* Records it in a model's metadata, where later commands find it; or finds it, or the default. */
void bm_preprocess_store(struct bm_graph *g, const struct bm_preprocess *p);
bool bm_preprocess_load(const struct bm_graph *g, struct bm_preprocess *p);

/* Images of one size, on their way into one input. */
struct bm_feed {
    int height, width, channels;
    bool channels_first;
    enum bm_dtype dtype;
    struct bm_preprocess preprocess;
};

/* Completes a feed whose image size is set. False, after an error about `file` that gives both
 * shapes, if such images do not fit `input`. */
bool bm_feed_fit(struct bm_ctx *ctx, const char *file, struct bm_feed *feed,
                 const struct bm_type *input, const struct bm_preprocess *preprocess);

/* Converts one [height, width, channels] image. */
void bm_feed_image(const struct bm_feed *feed, const uint8_t *pixels, void *input);

/* The same for values that need no preprocessing. */
void bm_feed_values(const struct bm_feed *feed, const float *values, void *input);

/* Converts bytes that already have the input's shape. False after an error. */
bool bm_preprocess_bytes(struct bm_ctx *ctx, const char *file, const struct bm_preprocess *p,
                         const uint8_t *bytes, const struct bm_type *type, void *input);

#endif
