/* What a cure would win back. */
#pragma once

#include "model/summary.h"

struct gain {
    double percent;   /* of the window; the findings are ranked by it */
    bool is_a_change; /* of the what-if model */
    double low, high; /* the range of the speed-up; 0 if none is predicted */
};

/* With a rank, but no range. */
struct gain gain_unknown(double percent);

/* The what-if model's; none if that change does not apply. */
struct gain gain_of_change(const struct detail *detail, enum change change);

/* With those shares left of the waits for the server, and of the requests to it. */
struct gain gain_at_server(const struct detail *detail, double waits_left, double requests_left);

/* If that much of the window, which went to input, went away. */
struct gain gain_in_loader(const struct detail *detail, double percent);

/* The same for the trainer's own time, as far as the loader can keep up. */
struct gain gain_in_trainer(const struct detail *detail, double percent);

/* If the job got that share of its cores back, from 0 to 1. */
struct gain gain_of_cores(const struct detail *detail, double share);

/* For a cure that may leave any part of the loss. */
struct gain gain_at_most(struct gain gain);

/* The same where the cure is only general advice, so that it ranks below a sure one. */
struct gain gain_in_doubt(struct gain gain);
