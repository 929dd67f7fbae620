/* Means, medians and how far they can be trusted. */
#pragma once

#include <stddef.h>

/* A run's own spread is taken between this many stretches of it. */
enum {
    SPREAD_BLOCKS = 8
};

/* These two need a value. The median sorts them. */
double statistics_mean(const double *values, size_t count);
double statistics_median(double *values, size_t count);

/* The mean's standard error as a share of it; 0 with fewer than two values. */
double statistics_relative_error(const double *values, size_t count);

/* How many standard errors a 95% interval reaches to each side. */
double statistics_t_95(double degrees_of_freedom);
