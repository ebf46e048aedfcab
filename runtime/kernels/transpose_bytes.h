/* Transposing matrices of bytes, a square of 16 in each 16-byte lane of the vectors. */
#ifndef BM_RUNTIME_TRANSPOSE_BYTES_H
#define BM_RUNTIME_TRANSPOSE_BYTES_H

#include "vi.h"

#define BM_SQUARE 16

/* Where a vector's other squares are. */
enum bm_squares { BM_SQUARES_BELOW, BM_SQUARES_BESIDE, BM_SQUARES_NONE };

/* A square that passes a short side reads or writes on into the next rows. So the squares cover
 * only the first `square_rows` and `square_columns`, and the rest goes a byte at a time. */
struct bm_transpose_bytes_params {
    int32_t matrices, rows, columns; /* of x */
    int32_t square_rows, square_columns;
    enum bm_squares squares;
};

/* Four perfect shuffles. */
BM_INLINE void bm_transpose_squares(vi *rows)
{
    BM_UNROLL
    for (int round = 0; round < 4; round++) {
        vi next[BM_SQUARE];
        BM_UNROLL
        for (int i = 0; i < BM_SQUARE; i++)
            next[i] = vi_zip_u8(rows[i / 2], rows[i / 2 + BM_SQUARE / 2], i % 2);
        BM_UNROLL
        for (int i = 0; i < BM_SQUARE; i++)
            rows[i] = next[i];
    }
}

BM_INLINE void bm_move_squares(const struct bm_transpose_bytes_params *p, uint8_t *y,
                               const uint8_t *x)
{
    const int below = p->squares == BM_SQUARES_BELOW;
    const int beside = p->squares == BM_SQUARES_BESIDE;
    vi rows[BM_SQUARE];
    BM_UNROLL
    for (ptrdiff_t i = 0; i < BM_SQUARE; i++) {
        const uint8_t *from = x + BM_MIN(i, p->rows - 1) * p->columns;
        rows[i] =
            beside ? vi_load(from) : vi_load_lanes(from, below * (ptrdiff_t)BM_SQUARE * p->columns);
    }
    bm_transpose_squares(rows);
    uint8_t done[BM_SQUARE][VI_BYTES];
    BM_UNROLL
    for (ptrdiff_t i = 0; i < BM_SQUARE; i++)
        if (i < p->columns)
            vi_store(below ? y + i * p->rows : done[i], rows[i]);
    for (ptrdiff_t lane = 0; !below && lane < (beside ? VI_BYTES : BM_SQUARE); lane += BM_SQUARE) {
        BM_UNROLL
        for (ptrdiff_t i = 0; i < BM_SQUARE; i++)
            if (i < p->columns)
                memcpy(y + (lane + i) * p->rows, done[i] + lane, BM_SQUARE);
    }
}

/* Where a side is not a whole number of squares, the last overlap those before. */
BM_KERNEL void bm_k_transpose_bytes(const struct bm_transpose_bytes_params *params, uint8_t *y,
                                    const uint8_t *x)
{
    if (!VI_IS_NATIVE)
        return;
    const struct bm_transpose_bytes_params p = *params; /* which stores of bytes cannot alias */
    const ptrdiff_t height = p.squares == BM_SQUARES_BELOW ? VI_BYTES : BM_SQUARE;
    const ptrdiff_t width = p.squares == BM_SQUARES_BESIDE ? VI_BYTES : BM_SQUARE;
    const ptrdiff_t size = (ptrdiff_t)p.rows * p.columns;
    for (int32_t matrix = 0; matrix < p.matrices; matrix++, x += size, y += size) {
        for (ptrdiff_t i = 0; i < p.square_rows; i += height) {
            const ptrdiff_t row = BM_MIN(i, BM_MAX(p.square_rows - height, 0));
            for (ptrdiff_t j = 0; j < p.square_columns; j += width) {
                const ptrdiff_t column = BM_MIN(j, BM_MAX(p.square_columns - width, 0));
                bm_move_squares(&p, y + column * p.rows + row, x + row * p.columns + column);
            }
        }
        for (ptrdiff_t i = p.square_columns < p.columns ? 0 : p.square_rows; i < p.rows; i++)
            for (ptrdiff_t j = i < p.square_rows ? p.square_columns : 0; j < p.columns; j++)
                y[j * p.rows + i] = x[i * p.columns + j];
    }
}

#endif
