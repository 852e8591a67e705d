/* What the text around a pair of braces says about them, where that text is a script. A zero
 * follows each `text`. */
#ifndef SW_API_TASKS_SCRIPTS_H
#define SW_API_TASKS_SCRIPTS_H

#include "generator/base/buffer.h"

bool scripts_is_in_identifier(char c);

/* Whether the script gives a variable of this name a value of its own. */
bool scripts_defines(span text, const char *name, size_t size);

/* Whether `at` is in a string that Python will format. */
bool scripts_is_formatted(span text, const char *at);

/* Whether this word of a command follows an option such as sh's -c, which makes it a script. */
bool scripts_is_script(const char *const *words, size_t index);

/* Whether a file names its interpreter in its first line. */
bool scripts_is_script_file(span text);

/* Whether a script would read `value` as plain text if it stood at `at`. */
bool scripts_is_inert(span text, const char *at, const char *value);

#endif
