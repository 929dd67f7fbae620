/* Commands that only start the job somewhere else: launchers, queues and container clients. */
#pragma once

/* Says so, and what to type instead, if iopf will not see the job's work. */
void wrappers_warn(char *const command[]);
