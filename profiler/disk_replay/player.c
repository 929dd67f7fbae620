#include "disk_replay/player.h"

#include "base/units.h"
#include "store/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Shorter pauses are saved up, since a timer cannot keep them. */
#define SHORTEST_PAUSE_NS (500 * MICROSECOND)

enum {
    BLOCK_BYTES = 4096,
    LARGEST_FOLIO_BYTES = 2 << 20, /* the cache lets go of whole ones only */
    MAX_SHARED_DESCRIPTORS = 400,
};

static int open_flags(const struct play *play)
{
    return O_RDONLY | O_CLOEXEC | (play->is_direct ? O_DIRECT : 0);
}

/* The job opened this one before the window, or in another thread, so that is not timed. */
static int descriptor_of(struct player *player, size_t file)
{
    struct play *play = player->play;
    if (player->descriptor && player->open_file == file)
        return player->descriptor - 1;
    if (play->descriptors[file])
        return play->descriptors[file] - 1;
    int descriptor = open(play->stage->files.items[file].path, open_flags(play)), none = 0;
    if (descriptor < 0)
        return -1;
    /* Read-ahead follows one descriptor's reads, so lanes must not share one. */
    if (!play->reads_ahead && play->descriptors_open < MAX_SHARED_DESCRIPTORS &&
        atomic_compare_exchange_strong(&play->descriptors[file], &none, descriptor + 1)) {
        play->descriptors_open++;
        return descriptor;
    }
    if (player->descriptor)
        close(player->descriptor - 1);
    player->descriptor = descriptor + 1;
    player->open_file = file;
    return descriptor;
}

static struct request read_request(struct player *player, const struct workload_call *call,
                                   size_t file)
{
    const struct play *play = player->play;
    int64_t size = play->stage->files.items[file].size, bytes = MIN(call->bytes, size);
    int64_t offset =
        call->offset + bytes <= size ? call->offset : call->offset % (size - bytes + 1);
    struct request request = {REQUEST_READ, .descriptor = descriptor_of(player, file),
                              .offset = offset, .bytes = bytes};
    if (play->is_direct) {
        request.offset = offset / BLOCK_BYTES * BLOCK_BYTES;
        request.bytes = roundup(offset + bytes, BLOCK_BYTES) - request.offset;
    } else if (!call->continues || offset != call->offset || player->calls == 0) {
        int64_t start = offset / LARGEST_FOLIO_BYTES * LARGEST_FOLIO_BYTES;
        posix_fadvise(request.descriptor, start,
                      play->reads_ahead ? 0 : roundup(offset + bytes, LARGEST_FOLIO_BYTES) - start,
                      POSIX_FADV_DONTNEED);
    }
    return request;
}

static struct request choose_request(struct player *player)
{
    const struct play *play = player->play;
    const workload_lane *lane = player->lane;
    if (*play->interrupted || (monotonic_now() >= play->deadline && player->calls > 0))
        return (struct request){REQUEST_NONE};
    if (player->owed_ns >= SHORTEST_PAUSE_NS)
        return (struct request){REQUEST_PAUSE, .pause_ns = (int64_t)MIN(player->owed_ns, SECOND)};
    const struct workload_call *call = &lane->items[player->position % lane->count];
    size_t file = stage_index(play->stage, call->file, player->position / lane->count);
    if (call->action == WORKLOAD_READ)
        return read_request(player, call, file);
    if (call->action == WORKLOAD_OPEN && player->descriptor)
        return (struct request){REQUEST_CLOSE, .descriptor = player->descriptor - 1};
    if (call->action == WORKLOAD_OPEN)
        player->open_file = file;
    const char *path = play->stage->files.items[file].path;
    return (struct request){call->action == WORKLOAD_OPEN ? REQUEST_OPEN : REQUEST_STAT,
                            path ? path : "", open_flags(play)};
}

const struct request *player_next(struct player *player)
{
    player->request = choose_request(player);
    player->began = monotonic_now();
    if (player->request.kind == REQUEST_NONE && player->descriptor) {
        close(player->descriptor - 1);
        player->descriptor = 0;
    }
    return &player->request;
}

void player_done(struct player *player, int64_t result)
{
    int64_t taken = (int64_t)(monotonic_now() - player->began);
    int kind = player->request.kind;
    if (kind == REQUEST_PAUSE) {
        player->owed_ns -= (double)taken;
        return;
    }
    player->waited_ns += (double)taken;
    if (kind == REQUEST_OPEN || kind == REQUEST_CLOSE)
        player->descriptor = kind == REQUEST_OPEN && result >= 0 ? (int)result + 1 : 0;
    if (kind == REQUEST_CLOSE)
        return;
    /* The job's own opens and stats may have failed too, but its reads did not. */
    if (kind == REQUEST_READ && result < 0) {
        player->failures++;
        player->last_error = result == -EBADF ? ENOENT : (int)-result;
    } else if (kind == REQUEST_READ) {
        player->bytes += result;
        histogram_add(&player->reads, taken, 1);
    }
    player->owed_ns += player->pace * (double)workload_pause_after(
                                          player->lane, player->position++ % player->lane->count);
    player->calls++;
}
