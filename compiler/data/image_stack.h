/* Lists of image files, read into one array. */
#ifndef BM_DATA_IMAGE_STACK_H
#define BM_DATA_IMAGE_STACK_H

#include "data/source.h"

/* Reads images for `input` into `stored->x`, and any `targets`, one for each, into `stored->y`.
 * Pairs that are larger than the input are pages, and are cut into patches. False after an error.
 */
bool bm_stack_images(struct bm_ctx *ctx, const GPtrArray *images, const GPtrArray *targets,
                     const struct bm_type *input, struct bm_stored *stored);

#endif
