/* usage: read_names FILE [COLUMNS]. Prints the names, and on standard error what was read. */
#include <seedwell/names.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    sw_names *names;
    sw_error error;
    if (argc < 2)
        return 2;
    if (sw_names_read(argv[1], argv[2], &names, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    fprintf(stderr, "%s\n", names->source);
    for (size_t i = 0; i < names->count; i++)
        puts(names->names[i]);
    sw_names_free(names);
    return 0;
}
