// Reads any bytes as the messages of one thread of a recorded program.
#include "source/agent/lane.h"

#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(writer) writer = {0};
    SCOPED(capture) capture = {0};
    if (writer_init(&writer, "/dev/null"))
        abort();
    capture_init(&capture, &writer);
    struct session session = {&(struct record_request){.sampler = SAMPLER_OFF}, &writer, &capture};
    struct intake intake = {&session, .shapes = MAP_OF(struct recorded_shape, int64_t)};
    tick_clock_init(&intake.clock);
    tick_clock_update(&intake.clock);
    struct sender sender = {&intake, {getpid(), getpid(), geteuid()}, 1, MAP_OF(int64_t, int64_t)};
    SCOPED(lane) lane = {&sender};

    const struct {
        struct message message;
        uint64_t name[THREAD_NAME_BYTES / sizeof(uint64_t)];
    } first = {{MESSAGE_THREAD_BEGINS, 0, THREAD_NAME_BYTES, (uint32_t)getpid()}};
    AUTO_FREE uint64_t *words = memory_new(1, sizeof first + size);
    memcpy(mempcpy(words, &first, sizeof first), bytes, size);
    lane_read(&lane, words, (sizeof first + size) / sizeof *words);
    map_deinit(&sender.threads);
    map_deinit(&intake.shapes);
    return 0;
}
