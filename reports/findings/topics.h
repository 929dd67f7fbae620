/* Each of these runs the rules in the file of its name. */
#pragma once

#include "findings/rule.h"

void findings_of_missing_evidence(const struct advice *advice);
void findings_of_storage(const struct advice *advice);
void findings_of_servers(const struct advice *advice);
void findings_of_nfs(const struct advice *advice);
void findings_of_stages(const struct advice *advice);
void findings_of_loader(const struct advice *advice);
void findings_of_workers(const struct advice *advice, bool more_may_help);
void findings_of_other_programs(const struct advice *advice);
void findings_of_trainer(const struct advice *advice);
void findings_of_gpu(const struct advice *advice);

/* These go before all others, whatever their gain. */
void findings_of_ranks(const struct advice *advice);

/* Whether other programs left the job short of cores, so that their finding explains its waits. */
bool is_crowded(const struct advice *advice);
