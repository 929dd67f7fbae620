#include "base/statistics.h"

#include "base/memory.h"

#include <math.h>

double statistics_mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t index = 0; index < count; index++)
        sum += values[index];
    return sum / (double)count;
}

static int by_size(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

double statistics_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_size);
    return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
}

double statistics_relative_error(const double *values, size_t count)
{
    if (count < 2)
        return 0;
    double mean = statistics_mean(values, count), squares = 0;
    for (size_t index = 0; index < count; index++)
        squares += (values[index] - mean) * (values[index] - mean);
    double error = sqrt(squares / (double)(count - 1) / (double)count) / fabs(mean);
    return isfinite(error) ? error : 0;
}

double statistics_t_95(double degrees_of_freedom)
{
    static const double few[] = {12.71, 4.30, 3.18, 2.78, 2.57};
    double degrees = fmax(floor(degrees_of_freedom + 1e-9), 1);
    /* The expansion in 1/n is good to 1% from there on. */
    size_t known = COUNT(few);
    return degrees <= (double)known ? few[(size_t)degrees - 1]
                                    : 1.96 + 2.37 / degrees + 2.82 / (degrees * degrees);
}
