/* Choosing and ordering, as plain functions like those of <seedwell/random.h>. */
#ifndef SEEDWELL_ORDER_H
#define SEEDWELL_ORDER_H

#include <seedwell/op.h>

/* As sw_categorical, in proportion to exp(logits). A logit of -inf is never picked. */
SW_API sw_status sw_categorical_logits(const sw_tensor *out, const sw_tensor *logits,
                                       const sw_draw *draw, const sw_exec *exec, sw_error *error);

/* Fills each row of `out`, i32 or i64, with distinct integers below n. Every choice and order is
 * equally likely. Rows shorter than n take up to 44 bytes an element of one row, for each thread.
 */
SW_API sw_status sw_choose(const sw_tensor *out, int64_t n, const sw_draw *draw,
                           const sw_exec *exec, sw_error *error);

/* Fills each row of `out` with distinct indices into the last axis of `weights`, each drawn in
 * proportion to the weights that are left. The other axes of `weights` broadcast to those of `out`.
 * Allocates up to 64 bytes an element of one row of `out` and 8 KiB, for each thread. */
SW_API sw_status sw_choose_weighted(const sw_tensor *out, const sw_tensor *weights,
                                    const sw_draw *draw, const sw_exec *exec, sw_error *error);

/* `x`, of any dtype, with the slices along `axis` in random order. `out` may be `x`. */
SW_API sw_status sw_shuffle(const sw_tensor *out, const sw_tensor *x, int axis, const sw_draw *draw,
                            const sw_exec *exec, sw_error *error);

/* The same, but each line of elements along `axis` has an order of its own. */
SW_API sw_status sw_shuffle_each(const sw_tensor *out, const sw_tensor *x, int axis,
                                 const sw_draw *draw, const sw_exec *exec, sw_error *error);

#endif
