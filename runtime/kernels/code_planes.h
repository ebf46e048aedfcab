/* The log codes that a BM layer reads for one band of its results' rows.
 *
 * Each part of each channel has a plane of `lines`: the codes of the input rows under the band,
 * with the padding above and below. From those, each `copy` picks the pixels that one column of the
 * window meets, padding included, in rows as wide as the results'. So a weight finds the codes for
 * the whole band in one run, and no lane of a vector is idle between rows. */
#ifndef BM_RUNTIME_CODE_PLANES_H
#define BM_RUNTIME_CODE_PLANES_H

#include "runtime/kernels/byte_planes.h"

#define BM_BYTE_VALUES 256

struct bm_code_planes_params {
    int32_t channels, parts;
    int32_t rows, columns; /* of the input */
    int32_t line_rows;
    int32_t lines_at, copies_at; /* in the codes; the planes of each are in order [part, channel] */
    int32_t copies, mask_bytes;
    struct bm_pick_params pick;
};

/* `top` is the input row of the first line. x has `room` bytes before its tensor ends. */
BM_INLINE void bm_code_lines(const struct bm_code_planes_params *p, uint8_t *lines,
                             const uint8_t *x, ptrdiff_t room, int32_t top, const uint8_t *entries)
{
    const ptrdiff_t columns = p->columns;
    const ptrdiff_t size = p->line_rows * columns;
    const ptrdiff_t first = BM_MIN(BM_MAX(-top, 0), p->line_rows) * columns;
    const ptrdiff_t end = BM_MAX(BM_MIN(p->rows - top, p->line_rows) * columns, first);
    vi_table table;
    vi_table_load(&table, entries, BM_BYTE_VALUES);
    for (ptrdiff_t c = 0; c < p->channels; c++, lines += p->pick.from_plane) {
        const ptrdiff_t from = (c * p->rows + top) * columns;
        bm_fill_vectors(lines, vi_splat_i32(0), first);
        for (ptrdiff_t i = first; i < end; i += VI_BYTES)
            vi_store(lines + i, vi_look_up(&table, BM_BYTE_VALUES,
                                           bm_load_upto(x + (from + i), room - (from + i))));
        bm_fill_vectors(lines + end, vi_splat_i32(0), size - end);
    }
}

/* `tables` has the code of every byte for each part, and `starts` the first pixel of each copy, in
 * the first plane of lines. */
BM_INLINE void bm_code_planes(const struct bm_code_planes_params *p, uint8_t *codes,
                              const uint8_t *x, ptrdiff_t room, int32_t top, const uint8_t *tables,
                              const int32_t *starts, const uint8_t *masks)
{
    uint8_t *lines = codes + p->lines_at;
    for (ptrdiff_t part = 0; part < p->parts; part++)
        bm_code_lines(p, lines + part * p->channels * p->pick.from_plane, x, room, top,
                      tables + part * BM_BYTE_VALUES);
    for (ptrdiff_t i = 0; i < p->copies; i++)
        bm_pick(&p->pick, codes + p->copies_at + i * p->pick.planes * p->pick.to_plane,
                lines + starts[i], masks ? masks + i * p->mask_bytes : NULL);
}

#endif
