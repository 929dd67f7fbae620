#include "base/table.h"
#include "unit.h"

#include <stdbool.h>

static void it_holds_what_a_plain_array_holds(void **state)
{
    enum {
        KEYS = 500
    };
    static int64_t keys[KEYS];
    bool present[KEYS] = {false};
    struct table table = {0};
    for (int round = 0; round < 100000; round++) {
        int64_t index = random_below(KEYS), *key = &keys[index];
        *key = index << 32;
        assert_ptr_equal(table_find(&table, key, sizeof *key), present[index] ? key : NULL);
        if (present[index])
            table_remove(&table, key, sizeof *key);
        else
            table_add(&table, key, sizeof *key, key);
        present[index] = !present[index];
    }
    TABLE_FOR_EACH (int64_t, key, table) {
        assert_true(present[key - keys]);
        present[key - keys] = false;
    }
    for (int index = 0; index < KEYS; index++)
        assert_false(present[index]);
    table_free(&table, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_holds_what_a_plain_array_holds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
