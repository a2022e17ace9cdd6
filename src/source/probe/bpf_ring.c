#include "source/probe/bpf_ring.h"

#include "base/machine.h"
#include "base/memory.h"

#include <bpf/bpf.h>
#include <sys/mman.h>

// The writers' place, and then the ring twice, so that no record wraps.
static size_t writer_pages_bytes(const struct bpf_ring *ring)
{
    return PAGE_BYTES + 2 * ring->size;
}

static void *map_pages(const struct bpf_ring *ring, size_t size, int protection, off_t offset)
{
    void *pages = mmap(NULL, size, protection, MAP_SHARED, ring->descriptor, offset);
    return pages == MAP_FAILED ? NULL : pages;
}

struct error *bpf_ring_init(struct bpf_ring *ring, const char *name, size_t size)
{
    *ring = (struct bpf_ring){
        .descriptor = bpf_map_create(BPF_MAP_TYPE_RINGBUF, name, 0, 0, (uint32_t)size, NULL),
        .size = size};
    if (ring->descriptor < 0 ||
        !(ring->read_place = map_pages(ring, PAGE_BYTES, PROT_READ | PROT_WRITE, 0)) ||
        !(ring->writer_pages = map_pages(ring, writer_pages_bytes(ring), PROT_READ, PAGE_BYTES)))
        return error_system("making a BPF ring buffer");
    return NULL;
}

void bpf_ring_deinit(struct bpf_ring *ring)
{
    if (ring->read_place)
        munmap(ring->read_place, PAGE_BYTES);
    if (ring->writer_pages)
        munmap((void *)ring->writer_pages, writer_pages_bytes(ring));
    if (ring->size)
        descriptor_close(&ring->descriptor);
    *ring = (struct bpf_ring){0};
}

void bpf_ring_hide_from_forks(const struct bpf_ring *ring)
{
    madvise(ring->read_place, PAGE_BYTES, MADV_DONTFORK);
    madvise((void *)ring->writer_pages, writer_pages_bytes(ring), MADV_DONTFORK);
}

// libbpf's reader publishes its place after every record, and chases the writer. Either would take
// a cache line from the probed program at each hit, so the ring is read here, in one go.
bool bpf_ring_drain(const struct bpf_ring *ring, void (*take)(void *context, struct cursor record),
                    void *context)
{
    uint64_t at = *ring->read_place;
    uint64_t end = __atomic_load_n((const uint64_t *)ring->writer_pages, __ATOMIC_ACQUIRE);
    if (at >= end)
        return false;
    while (at < end) {
        const uint8_t *record = ring->writer_pages + PAGE_BYTES + (at & (ring->size - 1));
        uint32_t heading = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);
        uint32_t size = heading & ~(uint32_t)BPF_RINGBUF_DISCARD_BIT;
        if (heading & BPF_RINGBUF_BUSY_BIT)
            break;
        if (size == heading)
            take(context, cursor_over(record + BPF_RINGBUF_HDR_SZ, size));
        at += BPF_RINGBUF_HDR_SZ + (size + 7) / 8 * 8;
    }
    __atomic_store_n(ring->read_place, at, __ATOMIC_RELEASE);
    return true;
}
