/* Takes the driver's readings, and gives the job's GPUs as the driver saw them in the window. */
#pragma once

#include "analyze/survey/facts.h"
#include "model/chart.h"

card_list card_summarize(const struct survey *survey, struct range window);

/* For a job whose GPUs could not be traced: devices whose idle time is the driver's, and whose
 * causes are the trainer's. There are none if the driver measured no GPU that was the job's alone.
 */
device_list card_estimate_devices(const card_list *gpus, const struct device_summary *trainer);

void card_add_to_chart(struct chart *chart, const struct survey *survey,
                       const struct summary *summary);
