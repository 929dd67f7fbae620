/* Every figure that a verdict, a prediction or a finding turns on.
 *
 * A name ends in its unit. ONE_IN is a share: 4 means a quarter. A plain half, where a rule asks
 * what most of something was, stays in that rule, as do the sizes that only bound memory. */
#pragma once

#include "base/units.h"

/* The verdict */

/* Of the window. A smaller loss is not worth a researcher's day. Scripts rely on this one. */
#define SIGNIFICANT_PERCENT 10
/* Of the input time. From here on, a faster disk would be felt. */
#define STORAGE_PART_ONE_IN 5
/* Of the input time. With this much that has no finer cause, a check on one cause may be undecided.
 */
#define UNSPLIT_LOADER_PERCENT 5
/* Of a cause's time. With less, naming one place would mislead. */
#define NAMED_PLACE_PERCENT 90
/* Of its time. A reader, a worker or a core that works this much has no room left, and may be what
 * limits the job. The rest goes to starting up and handing batches over. */
#define BUSY_PERCENT 80
/* Of the trainer's reads or bytes. With more outside its marks, those miss some of its loading. */
#define UNMARKED_READS_PERCENT 10
/* Times the window. With this much unmarked reading, the marked loop may be only the evaluation. */
#define UNMARKED_ELSEWHERE_FACTOR 2

/* Data and readers */

/* Bytes received over bytes sent. Loggers mostly send, and collectives send as much as they
 * receive. */
#define DOWNLOAD_FACTOR 4
/* From one peer. Less is a handshake or a setting, and no data set. */
#define MIN_DOWNLOAD_BYTES (256 << 10)
/* A request this long sends data, and does not just ask for it. Signed headers take up to 4 KiB. */
#define UPLOAD_BYTES (8 << 10)
/* This many small requests to one peer are no longer a login or a setting. */
#define MIN_FETCHES 16
/* A logger's acknowledgement is shorter than this, and an object store's headers alone are longer.
 */
#define SHORTEST_SAMPLE_REPLY_BYTES 256
/* Of the bytes sent. Outside a loader, replies must be this much, and twice that long, to be data.
 */
#define SMALL_DOWNLOAD_PERCENT 150
/* The same for an object store's client, whose signed requests can be longer than a sample. */
#define SIGNED_DOWNLOAD_PERCENT 50
/* In a mean read. A job's processes that exchange less are coordinating, and pass no batches. */
#define LONGEST_MESSAGE_BYTES 4096
/* Under TLS, a shorter write only closes or tends the connection. */
#define SHORTEST_TLS_REQUEST_BYTES 48
/* TLS 1.3 sends up to this much in session tickets, ahead of the first reply. */
#define TLS_TICKET_BYTES 768
/* An error's reply is shorter than this, and than half of a usual one. */
#define LONGEST_ERROR_BYTES 2048
/* A client begins its back-off this soon after the error. */
#define BACK_OFF_WITHIN_NS (20 * MILLISECOND)
/* Of its life, on the CPU. A thread that only saves what others download takes far less. */
#define BUSY_HELPER_ONE_IN 8
/* An HTTP request is longer than this. A collective's notice that it is ready is shorter. */
#define SHORTEST_REQUEST_BYTES 64
/* A request with no answer by then is taken to have been given up. */
#define LONGEST_ANSWER_NS (10 * SECOND)
/* Of the heaviest reader's calls or bytes. A process that reads its settings stays below it. */
#define READER_PERCENT 2
/* Written to a folder, with no wait. Less is a stamp or a status, and no log worth listing. */
#define NOTABLE_OUTPUT_BYTES (16 << 10)
/* Folders side by side. Fewer are places of their own, like train and val; more are classes. */
#define MIN_FAN_OUT 4
/* Of its parent's use. Beside such a folder, the others are no fan-out. */
#define DOMINANT_FOLDER_PERCENT 90
/* Of the calls. A folder with fewer is not worth a row. */
#define OWN_PLACE_PERCENT 1

/* Roles */

/* Wake-ups between two threads. Starting and joining a thread make one or two without any batch. */
#define MIN_HAND_OFFS 4
/* Of a thread's life. Fewer wake-ups than that count only if the waits were this long. */
#define RARE_HAND_OFF_ONE_IN 10
/* Of a thread's wake-ups or waiting. An executor takes turns with the trainer, though not one for
 * one. */
#define EXECUTOR_ONE_IN 4
/* Of a thread's life. If producers wait this long for it, it may be a later stage of the loader. */
#define AWAITED_STAGE_ONE_IN 20
/* Of a worker's reads and bytes. One that runs in step with it is a few batches off at most. */
#define TWIN_PERCENT 80
/* Of the window. A trainer that reads after this part is not just finishing its start-up. */
#define STILL_READING_ONE_IN 4
/* Of the bytes read. A process that takes less from a reader is taking its log. */
#define CONSUMED_BYTES_ONE_IN 10
/* Of the reader's CPU time. A process that uses less is a launcher or tee. */
#define CONSUMER_CPU_ONE_IN 20
/* Fewer collectives or messages between two processes may only have set them up. */
#define MIN_RANK_EXCHANGES 8

/* Of the busiest process's life. What is over sooner only prepares, as by unpacking. */
#define BRIEF_LIFE_ONE_IN 4
/* Of another thread's life. A main thread that is quiet for longer has left the training to it. */
#define PARKED_PERCENT 80

/* Steps, epochs and the window */

/* Marks or kernels. It takes two to measure one step. */
#define MIN_STEPS 2
/* Launches. A kernel that runs less often belongs to set-up or tuning. */
#define MIN_KERNEL_STEPS 10
/* Times shorter than the typical lull. The pauses within one batch's hand-off are far shorter than
 * a step. */
#define HAND_OFF_LULL_FACTOR 4
/* Between a trainer's reads. After a longer pause it was doing something else. */
#define LONGEST_READING_PAUSE_NS (100 * MILLISECOND)
/* Waits are capped at this, so that one through the whole start-up decides no role. */
#define LONGEST_RHYTHMIC_WAIT_NS (200 * MILLISECOND)
/* Of the longest epoch's steps. A shorter pass only peeks at a batch. */
#define SHORT_EPOCH_ONE_IN 4
/* So many steps are an epoch, however long the others are. */
#define WHOLE_EPOCH_STEPS 8
/* Between reads of one range. Some libraries read a file twice to open it once. */
#define SAME_VISIT_NS (50 * MILLISECOND)
/* Ranges that are read again. Fewer can be an index or a header. */
#define MIN_EPOCH_VISITS 4
/* Of the first epoch's ranges. With fewer, a few files are simply read often. */
#define MIN_EPOCH_PERCENT 10
/* A pause of some length is part of the steady state once it comes this often. */
#define RECURRENCES 8
/* Times the longest pause that recurs. Ordinary jitter stays below it. */
#define OUTLIER_FACTOR 3
/* Long waits for data that differ by less are taken to have one cause. */
#define SAME_WAIT_FACTOR 2
/* A batch that is followed by this many times less work than the mean was not trained on. */
#define SKIPPED_BATCH_FACTOR 10
/* Points of waiting for data. Two loaders' passes that differ by this much are two stages. */
#define OTHER_STAGE_PERCENT 25
/* Of all stages' time. A shorter one is not listed. */
#define MINOR_STAGE_PERCENT 2
/* Of the run. A start-up this long is pointed out, if it also takes long enough to be felt. */
#define LONG_START_PERCENT 50
#define LONG_START_NS (5 * SECOND)
/* A shorter run with no steps, and with fewer hand-offs of data, shows only a program's start. */
#define SHORTEST_RUN_HAND_OFFS 50
#define SHORTEST_RUN_NS (SECOND / 4)
/* Of the steady time, at either end: where warm-up and wind-down can be. */
#define EDGE_PERCENT 10
/* The first steps, in which frameworks still tune and allocate. */
#define WARM_UP_STEPS 4
/* A shorter pause is no person's, and no new stage of the job. */
#define SHORTEST_REST_NS SECOND
/* Of a pause. A job that works for less of it is resting, as between a notebook's cells. */
#define RESTING_PERCENT 10
/* A program's sleeps agree this closely, which a person's pauses do not. */
#define SAME_SLEEP_FACTOR 1.02
/* Of the time between batches, spent loading. The loop then only collects them. */
#define COLLECTING_PERCENT 97
/* Times the loading's length. With this much work after it, the data was loaded once. */
#define WORK_AFTER_LOADING_FACTOR 2
/* Of the first epoch, stalled on storage. Less would not change a verdict. */
#define COLD_EPOCH_PERCENT 10
/* Times the later epochs' stall for each step. Caching gains more than noise explains. */
#define COLD_EPOCH_FACTOR 4
/* Between step times before and after. Clocks and neighbours move them by less. */
#define LASTING_CHANGE_FACTOR 1.25
/* Of the steps: those that may lie on the wrong side of a change, and the shorter side's least
 * share. */
#define STRAY_ONE_IN 5
/* What `iopf top` judges: long enough for some steps, short enough to follow a change. */
#define RECENT_NS (5 * SECOND)
/* Of the recording. A reader should know if the verdict is about less. */
#define SMALL_WINDOW_PERCENT 25

/* Python code */

/* Times that a call was seen to be entered. Set-up code runs once or twice. */
#define MIN_VISITS 4
/* Samples. One can be a torn stack. */
#define MIN_SAMPLES 2
/* Of some code's samples. As many can belong to the code that runs just before or after it. */
#define STRAY_SAMPLE_ONE_IN 6
/* Calls on data this close together come from one piece of code, as do the samples between them. */
#define SAME_CODE_NS (200 * MICROSECOND)
/* Of the heaviest forward call's time. A lighter one may only prepare the batch. */
#define MINOR_FORWARD_ONE_IN 10
/* Of the model's calls. Code that runs more rarely is not just preparing each batch. */
#define OCCASIONAL_CALL_ONE_IN 4
/* Of a call's time, holding the interpreter lock. Tensor code gives the lock up far more. */
#define INTERPRETED_PERCENT 80
/* Of a thread's samples, in a loader's code. A thread with that many is part of the loader. */
#define LOADER_THREAD_ONE_IN 10
/* A sample this near to a launch is likely to be in the code that made it. */
#define NEAR_LAUNCH_NS (500 * MICROSECOND)
/* A shorter wait can fall between two samples. */
#define BRIEF_WAIT_NS (10 * MILLISECOND)
/* Of a function's time. Smaller calls into libraries count as the function's own. */
#define MINOR_CALL_ONE_IN 5
/* Of the window. Less is a sample or two. */
#define NAMED_CODE_PERCENT 1

/* From a gap to its cause */

/* A copy from the page cache runs at about 5 GB/s. A read's CPU time beyond that is storage's. */
#define CACHED_BYTES_PER_NS 5
/* Python runs no code of its own between a wait and taking its lock back. */
#define RETAKE_NS (20 * MICROSECOND)
/* A wait is split as its producer's work was over this long, which covers both reading and
 * decoding. */
#define RECENT_WORK_NS SECOND
/* A new process waits this long for a core at most, and a large one takes as long to end. */
#define WORKER_START_LAG_NS (100 * MILLISECOND)
/* Workers of one loader are forked in one loop. */
#define WORKERS_START_WITHIN_NS (250 * MILLISECOND)
/* A launch takes microseconds, unless it waits for room in the queue. */
#define BLOCKED_LAUNCH_NS (500 * MICROSECOND)
/* A framework takes less than this from one launch to the next. */
#define LAUNCH_GAP_NS (200 * MICROSECOND)
/* A synchronisation that has nothing to wait for returns sooner. */
#define IMMEDIATE_SYNC_NS (20 * MICROSECOND)
/* A trainer runs this briefly between the waits of one hand-off, which are then one gap. */
#define TRAINER_SLACK_NS (200 * MICROSECOND)
/* Of a gap. If files had a smaller part in it, none is named. */
#define GAP_ON_FILES_ONE_IN 10

/* GPUs */

/* After --delay, CUPTI starts this soon in a process that is using a GPU already. */
#define DELAYED_START_NS SECOND
/* So much traced work stands for a job, even if CUPTI was then taken away. */
#define ENOUGH_TRACED_NS (300 * SECOND)
/* The driver's utilisation is a mean over up to this long before it was read. */
#define CARD_LAG_NS SECOND
/* Less GPU memory than any CUDA program takes. */
#define CONTEXT_BYTES (64 << 20)

/* Between bursts of tracing */

/* Estimated as one. The queue's contents at its ends then matter little, and a stall stands out. */
#define STRETCH_NS (250 * MILLISECOND)
/* A longer step is estimated in parts, while the threads' past is still remembered. */
#define LONGEST_STRETCH_NS (2 * SECOND)
/* Of a long burst, only so many of the last steps make the pattern. */
#define MOST_PATTERN_STEPS 64
/* Launches that CUDA's queue holds. With half as many ahead of it, a launch's cost is hidden. */
#define QUEUE_LAUNCHES 1024
/* A job that has made no CUDA call for this long has emptied that queue. */
#define QUEUE_DRAIN_NS SECOND
/* Times the progress that the trainer's CPU time shows. One that mostly waits has little of it. */
#define CPU_SLACK_FACTOR 2
/* Standard deviations. A count of samples that is further off is not chance. */
#define CHANCE_DEVIATIONS 2

/* iopf's own cost */

/* Steps in each of two groups. The median of fewer is chance. */
#define MIN_COMPARED_STEPS 3
/* Of the trainer's own time. Less is within a run's noise, and is left in the answer. */
#define NOTABLE_OVERHEAD_PERCENT 1
/* Of the trainer's time. PyTorch's users have seen a job stay this much slower after profiling. */
#define POSSIBLE_REMAINDER_PERCENT 20
/* What the shim adds to a call, and to read a thread's counters; see docs/overhead.md. */
#define RECORD_COST_NS 100
#define SUMMED_CALL_COST_NS 25
#define COUNTERS_COST_NS 700

/* Storage */

/* A hard disk's seek takes longer than this, and a read from flash storage hardly ever does. */
#define SEEK_NS (2 * MILLISECOND)
/* Below this, a read's cost is mostly the seek or the round trip. */
#define SMALL_READ_BYTES (256 << 10)
/* Overlapping calls against lone ones. Two callers that take turns wait 1.5 to 2 times as long. */
#define SATURATED_FACTOR 1.4
/* Overlapping calls. The mean of fewer is chance. */
#define MIN_OVERLAPS 8
/* The same for calls that overlapped none. */
#define MIN_LONE_CALLS 3
/* Of the time and of the bytes. With fewer misses, the data came from the page cache. */
#define CACHED_MISS_PERCENT 5
/* Of the bytes first read. If the device gave fewer, --cold did not work. */
#define FETCHED_IF_COLD_ONE_IN 10
/* Times the bytes mapped from other mounts. Page faults are then taken to be in this one. */
#define DOMINANT_MAPPING_FACTOR 100

/* Missing evidence */

/* Unexplained in a whole job. The dynamic loader and the C library read a little for themselves. */
#define NEGLIGIBLE_BYTES (1 << 20)
/* They do so again in each process. */
#define NEGLIGIBLE_BYTES_PER_PROCESS (32 << 10)
/* A container's runtime is written in Go, and bypasses the C library. */
#define NEGLIGIBLE_BYTES_PER_RUNTIME (128 << 20)
/* Of the job's reads. From here the file totals are noticeably short. */
#define UNEXPLAINED_NOTE_PERCENT 2
/* Of the job's reads. So much can be a whole loader. */
#define UNEXPLAINED_LOADER_PERCENT 20

/* Ranks */

/* Of the window, lost beyond a typical rank. Healthy ranks differ by less. */
#define STRAGGLER_PERCENT 5
/* Ranks whose step rates differ by more do not wait for each other. */
#define IN_STEP_FACTOR 1.1
/* Steps or collectives. Fewer cannot check two clocks against each other. */
#define FEWEST_MOMENTS 4
/* The same for a search, since among fewer a wrong pairing can fit by chance. */
#define FEWEST_TO_SEARCH 16
/* Times better than a typical wrong pairing of two ranks' steps. */
#define MATCH_STANDS_OUT_FACTOR 3
/* Hosts that keep time by NTP agree about this well. */
#define NOTABLE_CLOCK_OFFSET_NS MILLISECOND

/* Predictions */

/* What a rerun differs by, even where the model is right. */
#define RERUN_NOISE_FACTOR 1.05
/* A job's first workers bring a cost for handing batches over that it does not pay yet. */
#define HAND_OFF_FACTOR 1.15
/* After a wait this long, the trainer finds its caches cold and its core slowed down. */
#define COOLING_WAIT_NS (5 * MILLISECOND)
/* How much slower a trainer can run for that, if it waits nearly all the time. The first covers
 * what tracing does not explain of the errors on an H100; the second is a small step on a CPU. */
#define COLD_LAUNCHING_FACTOR 3
#define COLD_COMPUTING_FACTOR 1.5
/* The most that it adds to a step, since a long step warms up as it goes. */
#define LONGEST_COOLING_NS (40 * MILLISECOND)
/* Of the most that it can add. Steps that did not wait may share this much with those that did. */
#define READY_COOLING_PERCENT 10
/* Of the trainer's time. A range that is wider by this much comes with its reason. */
#define NOTABLE_COOLING_PERCENT 20
/* The most CPU time that filling and mapping a fetched page takes, for each byte. No call shows it.
 */
#define FAULT_NS_PER_BYTE 2
/* The most CPU time that a request costs its client, beyond what the stacks show. */
#define CLIENT_NS_PER_REQUEST (2 * MILLISECOND)
/* A smaller gain is not worth a change. */
#define WORTHWHILE_FACTOR 1.05
/* Of a worker's work. If it waits this much for something else, more workers may only queue for
 * that. */
#define DOUBTFUL_PERCENT 20
/* Workers whose gain is in doubt are multiplied by no more than this at a time. */
#define DOUBTFUL_WORKERS_FACTOR 4
/* A thread that loads this many times less than the trainer, or than another thread, is no worker.
 */
#define IDLE_HELPER_FACTOR 10
/* Of the rate, with twice the readers. Storage that gives less has no room for more workers. */
#define FULL_HEADROOM_PERCENT 180

/* Findings */

/* A cure gains between this many times less and more than the time that it aims at would give. */
#define CURE_DOUBT_FACTOR 2
/* A client that opens a connection for every few requests is not keeping them. */
#define REQUESTS_A_CONNECTION 4
/* Of NFS's calls. Each one that is sent again has first waited out a timeout of seconds. */
#define RETRANSMITTED_PERCENT 1
/* In flight to one server. A client with this many gains little from more. */
#define MANY_REQUESTS 64
/* An object store sends about this much in the time that it takes to begin. */
#define SMALL_OBJECT_BYTES (1 << 20)
/* Of the window. Two threads that both need the interpreter lock each wait for about half of it. */
#define SHARED_LOCK_PERCENT 30
/* Of the run, until the loader's first batch. */
#define SLOW_LOADER_START_PERCENT 25
/* Read for each sample. Less takes microseconds from the page cache, however often it repeats. */
#define COSTLY_SAMPLE_BYTES (64 << 10)
/* Beside a loss this many times as large, advice on a smaller one only distracts. */
#define DWARFED_FACTOR 4
/* Of shared memory in one batch. Images and labels need two or three. */
#define MANY_SEGMENTS 16
/* Of the input time. If taking batches over costs less, packing them is not the cure. */
#define HAND_OFF_ONE_IN 4
/* In all workers together. More take cores from each other. */
#define THREADS_PER_CORE 2
/* Of the workers' CPU time, outside their main threads. So much shows a thread pool at work. */
#define POOL_PERCENT 30
/* Of a core, used outside the job. The kernel's threads and iopf itself explain less. */
#define OTHERS_CORE_PERCENT 30
/* Of the job's cores. If other programs take less, stopping them is no cure. */
#define CROWDED_PERCENT 20
/* The CPU time that a program may take to load and to end, where the shim cannot see it. */
#define UNSEEN_PROCESS_CPU_NS (100 * MILLISECOND)
/* Fetched for each page fault. More shows that read-ahead is on. */
#define READ_AHEAD_BYTES (32 << 10)
/* Bytes read over bytes used. Headers and prefetching explain less. */
#define WASTE_FACTOR 3
/* Of the repeats that there would be if every worker read everything. Random draws give fewer. */
#define SAME_BYTES_PERCENT 80
/* A place that costs this many times less than the worst is left out of its finding. */
#define MINOR_PLACE_FACTOR 10
/* An epoch of unknown length is taken to be this short, so that only gross repeats count. */
#define SHORTEST_EPOCH_STEPS 4
/* A shorter kernel takes about as long as a framework needs to launch it. */
#define TINY_KERNEL_NS (50 * MICROSECOND)
/* Of the highest clock. A GPU at its power cap or its board's limits is in trouble only if its
 * clock falls this far. */
#define LOW_CLOCK_PERCENT 70

/* Comparisons */

/* A share. One run's steps cannot show how much runs differ, so this much is allowed for. */
#define RUN_TO_RUN_ERROR 0.02
/* A share, for a run with too few steps to have a spread. */
#define UNKNOWN_ERROR 0.05
/* A share. Repeats can agree so closely that a difference of no importance would count. */
#define SMALLEST_DIFFERENCE 0.02
/* Between two runs' bytes for each step. Prefetching moves a few batches in or out of a window. */
#define BATCH_FACTOR 1.3

/* Watching from outside */

/* Of a core. A shell that waits for the trainer uses less. */
#define ACTIVE_SHARE 0.001
/* Slower than this, a thread may only be taking messages from a pipe. */
#define READING_BYTES_PER_SECOND 1e5
