/* The table that build-aux/embed.sh generates. Look texts up with bm_embedded(). */
#ifndef BM_BASE_EMBEDDED_H
#define BM_BASE_EMBEDDED_H

struct bm_embedded_file {
    const char *path; /* NULL in the last entry */
    const unsigned char *text;
};

extern const struct bm_embedded_file bm_embedded_files[];

#endif
