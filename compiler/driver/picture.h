/* Running a model that maps pictures to pictures, on an image of any size. */
#ifndef BM_DRIVER_PICTURE_H
#define BM_DRIVER_PICTURE_H

#include "driver/model.h"

/* Whether g has one input and one output, both pictures, the second a whole multiple of the first.
 */
bool bm_maps_pictures(const struct bm_graph *g);

/* Runs such a model over an image's patches, and gives its output for the whole. False after an
 * error. */
bool bm_run_page(const struct bm_model *model, const char *path, struct bm_tensor *output,
                 bool *overflow);

/* Writes a model's output as a PNG file. False, after an error, if it is no picture. */
bool bm_write_picture(const struct bm_model *model, const char *path,
                      const struct bm_tensor *output);

#endif
