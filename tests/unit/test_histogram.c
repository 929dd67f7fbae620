#include "model/histogram.h"
#include "unit.h"

static int ascending(const void *a, const void *b)
{
    return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void percentiles_match_a_sort_within_the_stated_error(void **state)
{
    enum {
        VALUES = 1000
    };
    for (int bits = 1; bits < 50; bits++) {
        struct histogram histogram = {0};
        int64_t values[VALUES];
        for (int index = 0; index < VALUES; index++) {
            values[index] = random_below(INT64_C(1) << bits);
            histogram_add(&histogram, values[index], 1);
        }
        qsort(values, VALUES, sizeof *values, ascending);
        struct latency latency = histogram_latency(&histogram);
        assert_true(llabs(latency.median - values[499]) <= values[499] / 32);
        assert_true(llabs(latency.p99 - values[989]) <= values[989] / 32);
        histogram_free(&histogram);
    }
}

static void no_values_give_no_latency(void **state)
{
    assert_int_equal(histogram_latency(&(struct histogram){0}).median, NOT_MEASURED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_match_a_sort_within_the_stated_error),
        cmocka_unit_test(no_values_give_no_latency),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
