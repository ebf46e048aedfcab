/* PNG, JPEG and BMP files. */
#ifndef BM_DATA_IMAGE_H
#define BM_DATA_IMAGE_H

#include "data/preprocess.h"

/* Whether the name ends as an image's does. */
bool bm_is_image_name(const char *path);

/* 3 if an input of that shape takes colour, else 1. */
int bm_input_channels(const struct bm_type *input);

/* Decodes to [height, width, channels] bytes, converting between grey and colour. */
bool bm_read_image(struct bm_ctx *ctx, const char *path, int channels, struct bm_tensor *image);

/* The shape that bm_read_image() would give in the file's own colours. False after an error. */
bool bm_image_shape(struct bm_ctx *ctx, const char *path, struct bm_type *size);

bool bm_write_png(struct bm_ctx *ctx, const char *path, const struct bm_tensor *image);

/* False, after an error, if preprocessing would leave bright bytes too large for an int8 input. */
struct bm_feed;
bool bm_check_bytes_fit(struct bm_ctx *ctx, const char *path, const struct bm_feed *feed);

#endif
