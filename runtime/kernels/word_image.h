/* A layer's input with its padding in place, as the bytes or 16-bit halves that it multiplies. */
#ifndef BM_RUNTIME_WORD_IMAGE_H
#define BM_RUNTIME_WORD_IMAGE_H

#include "runtime/kernels/word_vector.h"

struct bm_word_image_params {
    enum bm_dtype type;
    int32_t as_bytes; /* the image holds x ^ flip, or else x - zero in i16 */
    int32_t flip, zero;
    int32_t batch, rows, length;         /* of x, whose rows hold `length` elements */
    int32_t first, row_step, image_step; /* in the image, in bytes */
    int32_t bytes;                       /* of the whole image, which has a vector to spare */
};

/* x has `room` bytes before its tensor ends. */
BM_INLINE vi bm_image_vector(const struct bm_word_image_params *p, const uint8_t *x, ptrdiff_t room)
{
    if (p->as_bytes)
        return vi_xor(bm_load_upto(x, room), bm_splat_u8(p->flip));
    if (bm_word_bytes(p->type) == 2)
        return vi_sub_i16(bm_load_upto(x, room), vi_splat_i16(p->zero));
    uint8_t last[VI_BYTES];
    if (room < VI_BYTES / 2) {
        vi_store(last, bm_load_upto(x, room));
        x = last;
    }
    return vi_sub_i16(vi_load_8_as_16(x, p->type == BM_I8), vi_splat_i16(p->zero));
}

/* It is written in order and in whole vectors, so each piece mends what the last one spilt. */
BM_KERNEL void bm_k_word_image(const struct bm_word_image_params *params, uint8_t *image,
                               const uint8_t *x)
{
    const struct bm_word_image_params p = *params; /* which stores of bytes cannot alias */
    const vi padding = bm_splat_u8(p.as_bytes ? p.zero ^ p.flip : 0);
    const ptrdiff_t from_size = bm_word_bytes(p.type);
    const ptrdiff_t to_size = p.as_bytes ? 1 : 2;
    const ptrdiff_t step = p.as_bytes ? VI_BYTES : VI_BYTES / 2;
    ptrdiff_t room = (ptrdiff_t)p.batch * p.rows * p.length * from_size;
    ptrdiff_t done = 0;
    for (ptrdiff_t sample = 0; sample < p.batch; sample++) {
        for (ptrdiff_t row = 0; row < p.rows; row++) {
            const ptrdiff_t at = p.first + sample * p.image_step + row * p.row_step;
            bm_fill_vectors(image + done, padding, at - done);
            for (ptrdiff_t i = 0; i < p.length; i += step)
                vi_store(image + at + i * to_size,
                         bm_image_vector(&p, x + i * from_size, room - i * from_size));
            done = at + p.length * to_size;
            x += p.length * from_size;
            room -= p.length * from_size;
        }
    }
    bm_fill_vectors(image + done, padding, p.bytes - done);
}

#endif
