/* Allocation that cannot fail, and growing arrays. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* Aborts if `memory` is NULL. */
void *checked(void *memory) __attribute__((returns_nonnull));

#define NEW(type) ((type *)checked(calloc(1, sizeof(type))))

char *text_copy(const char *text);
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Lengthens an ARRAY to at least `wanted` items, zeroing the new ones. */
void *array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size);

#define ARRAY_EXTEND(array, wanted)                                                                \
    ((array).items = array_extend((array).items, &(array).count, &(array).capacity, wanted,        \
                                  sizeof *(array).items))

void array_drop_first(void *items, size_t *count, size_t dropped, size_t item_size);

#define ARRAY_DROP_FIRST(array, dropped)                                                           \
    array_drop_first((array).items, &(array).count, dropped, sizeof *(array).items)

/* These give a pointer that holds until the array next grows. */
#define ARRAY_ADD(array) (ARRAY_EXTEND(array, (array).count + 1), &(array).items[(array).count - 1])
#define ARRAY_AT(array, index)                                                                     \
    (((size_t)(index) < (array).count ? (array).items                                              \
                                      : ARRAY_EXTEND(array, (size_t)(index) + 1)) +                \
     (index))

/* Quicker than ARRAY_ADD, since it does not zero the item first. */
#define ARRAY_APPEND(array, item)                                                                  \
    (*((array).count < (array).capacity ? &(array).items[(array).count++] : ARRAY_ADD(array)) =    \
         (item))

#define ARRAY_FOR_EACH(item, array)                                                                \
    for (__typeof__(*(array).items) *item = (array).items;                                         \
         item && item < (array).items + (array).count; item++)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array).count ? qsort((array).items, (array).count, sizeof *(array).items, compare) : (void)0)

/* For comparison functions. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef ARRAY(char *) text_list;

/* Frees each text too. */
void text_list_free(text_list *list);
