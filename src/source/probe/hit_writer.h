// hit_writer.h: from captured hits, by either path, to the recording's records.
#pragma once
#include "source/probe/catalog.h"

typedef VECTOR(struct probe_site) probe_site_list;

struct hit_writer {
    struct session *session;
    probe_site_list sites; // By number.
    struct formula_results results;
    struct buffer cut_texts[FORMULA_MAX_READS], type_name;
    int64_t probe_total, hit_total;
};

void hit_writer_deinit(struct hit_writer *writer);

// `hit` starts with a `struct hit_header`. `registers` are those of a thread that is still held at
// the probe, to read its stack; or NULL.
void hit_writer_write(struct hit_writer *writer, struct cursor hit,
                      const struct registers *registers);
