/* The survey's part for the cards. Takes their readings, and gives them as a bounded list for each
 * GPU. */
#pragma once

#include "analyze/survey/facts.h"

void card_survey_event(struct survey *survey, const struct event *event);
void card_survey_free(struct survey *survey);

/* The readings that ended within the range. */
struct card_sample card_sum_within(const struct card_facts *card, struct range range);
