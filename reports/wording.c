#include "wording.h"

#include "base/units.h"

#include <sys/wait.h>

size_t device_shares(const struct device_time *time, struct share shares[MAX_SHARES])
{
    struct share all[MAX_SHARES] = {
        {"compute", "Computing", time->busy - time->copy_only - time->collective_only},
        {"copy", "Only copying", time->copy_only},
        {"collective", "Only in collectives", time->collective_only},
    };
    enum cause ranking[CAUSES];
    rank_causes(time, ranking);
    for (int rank = 0; rank < CAUSES; rank++) {
        const struct cause_info *cause = &causes[ranking[rank]];
        all[MAX_SHARES - CAUSES + rank] = (struct share){
            cause->id, cause->label, time->idle_causes[ranking[rank]], cause->is_input};
    }
    size_t count = 0;
    for (size_t index = 0; index < MAX_SHARES; index++)
        if (index == 0 || percent_of(all[index].time, time->span) > 0.5)
            shares[count++] = all[index];
    return count;
}

char *device_title(const struct device_summary *device)
{
    return device->is_gpu ? text_format("GPU %lld (%s)", (long long)device->index, device->name)
                          : text_format("Trainer (%s)", device->name);
}

char *window_phrase(const struct summary *summary)
{
    return text_format("%s, %.1f s to %.1f s", summary->window.description,
                       (double)summary->window.start / SECOND,
                       (double)summary->window.end / SECOND);
}

char *ending_phrase(const struct run_facts *run)
{
    int status = (int)run->wait_status;
    if (run->wait_status == NOT_MEASURED)
        return text_copy("the job was still running");
    return WIFSIGNALED(status) ? text_format("the job was ended by signal %d", WTERMSIG(status))
                               : text_format("the job exited with %d", WEXITSTATUS(status));
}

char *request_latency_phrase(const struct place_summary *place)
{
    if (place->requests.count == 0)
        return NULL;
    return text_format("Submission to completion: median %s, 99%% within %s, depth %.0f",
                       units_time(place->requests.median).text,
                       units_time(place->requests.p99).text, place->mean_depth);
}

char *mount_phrase(const struct mount_summary *mount)
{
    if (mount->busy_percent == NOT_MEASURED)
        return text_format("%s is %s from %s", mount->point, mount->type, mount->source);
    return text_format(
        "%s is %s on %s, which read %s and was busy %d%% of the time, for all its users",
        mount->point, mount->type, mount->source, units_bytes(mount->disk_bytes_read).text,
        (int)mount->busy_percent);
}

int64_t median_read_time(const struct place_summary *place)
{
    return (place->requests.count > place->calls.count ? place->requests : place->calls).median;
}
