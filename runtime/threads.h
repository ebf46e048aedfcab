/* Runs the next statement once for each `part` from 0 to below `parts`: at once if the build has
 * OpenMP (-fopenmp), and in turn if not. */
#ifndef BM_RUNTIME_THREADS_H
#define BM_RUNTIME_THREADS_H

#ifdef _OPENMP
#include <omp.h>
#define BM_PRAGMA(text) _Pragma(#text)
#define BM_PARALLEL(parts) \
    BM_PRAGMA(omp parallel for schedule(static) num_threads(BM_MIN(parts, omp_get_max_threads())))
#else
#define BM_PARALLEL(parts)
#endif

#define BM_FOR_PARTS(parts) \
    BM_PARALLEL(parts)      \
    for (size_t part = 0; part < (parts); part++)

#endif
