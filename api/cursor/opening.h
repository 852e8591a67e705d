/* Where a cursor began, for an auditor that covers what it handed out earlier. */
#ifndef SW_API_CURSOR_OPENING_H
#define SW_API_CURSOR_OPENING_H

#include <seedwell/cursor.h>

/* The offset at which it was opened or loaded, or entered its current grant. */
uint64_t cursor_first_offset(const sw_cursor *cursor);

#endif
