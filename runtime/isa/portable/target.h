/* Plain C99. */
#ifndef BM_RUNTIME_TARGET_H
#define BM_RUNTIME_TARGET_H

#define BM_TARGET

#endif
