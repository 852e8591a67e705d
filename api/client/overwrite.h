/* Keeping a mistyped path from destroying one of Seedwell's own files. */
#ifndef SW_API_CLIENT_OVERWRITE_H
#define SW_API_CLIENT_OVERWRITE_H

#include <seedwell/status.h>

typedef enum file_kind {
    FILE_OF_OTHER_KIND,
    FILE_OF_PLAN,
    FILE_OF_BUNDLE
} file_kind;

/* SW_INVALID if writing a file of this kind to `path` would replace a plan, a bundle, a cursor, a
 * receipt, a key, a checkpoint, a token or a part of a store. A kind may replace its own. */
sw_status overwrite_check(const char *path, file_kind writing, sw_error *error);

#endif
