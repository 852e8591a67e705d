/* The names of an item's seeds as a list with commas between, such as "gen,sim". */
#ifndef SW_API_TASKS_SEED_NAMES_H
#define SW_API_TASKS_SEED_NAMES_H

#include <seedwell/task.h>

typedef struct seed_names {
    char text[SW_ITEM_SEEDS * 32];
} seed_names;

seed_names seed_names_of(const sw_item_seeds *item);

/* Gives a bit for each of the item's seeds that `list` names. SW_NOT_FOUND if it names another. */
sw_status seed_names_choose(const sw_item_seeds *item, const char *list, uint32_t *out,
                            sw_error *error);

#endif
