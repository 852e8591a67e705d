#include "cuda/cursor.h"

sw_status draw_source_advance(const cuda_target *target, const draw_source *source, sw_error *error)
{
    return cuda_target_launch(target, &cursor_advance, source->cursor != NULL, source, error);
}
