#include "model/merge.h"
#include "sketch.h"

static struct trace make_rank(int32_t rank, int64_t epoch_offset_ns, const char *kernel)
{
    struct trace trace = sketch_new();
    uint32_t thread = sketch_thread(&trace, 1);
    sketch_span(&trace, thread, SPAN_OPERATOR, kernel, 5, 100);
    sketch_call(&trace, thread, "launch", 10, 100, 1)->flags = SPAN_IS_BLOCKING;
    sketch_kernel(&trace, sketch_stream(&trace, 0, 7), kernel, 20, 90, 1);
    trace.epoch_offset_ns = epoch_offset_ns;
    trace.path = trace_intern(&trace, kernel);
    trace_set_rank(&trace, rank);
    trace_finish(&trace);
    return trace;
}

static struct trace make_shard(int64_t first_trial, int32_t bit)
{
    struct trace trace = sketch_new();
    trace.abilities |= TRACE_HAS_STEPS;
    frame_id frame = stacks_node(trace.stacks, sketch_stack(&trace, "solve")).frame;
    VECTOR_PUSH(&trace.steps, (struct step){0x1000, sketch_thread(&trace, 1), frame});
    for (int64_t number = first_trial; number < 6; number += 2)
        VECTOR_PUSH(&trace.trials, (struct trial){number, 0, trace_intern(&trace, "rax"), bit});
    trace_finish(&trace);
    return trace;
}

// Frees the parts.
static struct error *merge_all(struct trace *whole, struct trace *parts, size_t count)
{
    SCOPED(merger) merger = {whole};
    struct error *error = NULL;
    for (size_t i = 0; i < count; i++) {
        error = error ? error : trace_merge(&merger, &parts[i]);
        trace_deinit(&parts[i]);
    }
    merger_finish(&merger);
    return error;
}

static void merged_ranks_keep_their_own_links_on_one_clock(void **state)
{
    SCOPED(trace) job = sketch_new();
    assert_succeeds(
        merge_all(&job, (struct trace[]){make_rank(0, 1000, "a"), make_rank(1, 1500, "b")}, 2));
    const struct operation *second = &job.operations.items[job.devices.items[1].operations.first];
    assert_int_equal(second->start_ns, 520);
    assert_string_equal(sketch_stack_text(&job, second->stack), "b;launch");
    assert_int_equal(trace_thread_process(&job, job.spans.items[second->launch].thread)->rank, 1);
    assert_int_equal(job.spans.items[second->launch].correlation, second->correlation);
    assert_int_not_equal(job.operations.items[0].correlation, second->correlation);
    assert_int_equal(job.host_waits.items[1].span, second->launch);
    assert_int_equal(job.end_ns - job.start_ns, 595);
    assert_int_equal(job.warnings.count, 0);
}

static void missing_and_repeated_ranks_lose_no_file(void **state)
{
    SCOPED(trace) job = sketch_new();
    struct trace parts[] = {make_rank(NO_RANK, 0, "a"), make_rank(0, 0, "b"), make_rank(0, 0, "c")};
    assert_succeeds(merge_all(&job, parts, COUNT_OF(parts)));
    assert_int_equal(job.devices.count, 3);
    assert_int_equal(job.devices.items[0].rank, 1);
    assert_int_equal(sketch_warning_count(&job, "same rank"), 1);
    assert_int_equal(sketch_warning_count(&job, "no rank"), 1);
}

static void counts_add_up_and_one_trouble_makes_one_warning(void **state)
{
    SCOPED(trace) job = sketch_new();
    struct trace parts[] = {make_rank(0, 0, "a"), make_rank(1, 0, "b"), make_rank(2, 0, "c")};
    for (int64_t i = 0; i < 3; i++) {
        trace_count_fact(&parts[i], "lost_events", i);
        trace_set_boolean_fact(&parts[i], "complete", i != 1);
        trace_set_text_fact(&parts[i], "sampler", i ? "perf" : "ptrace");
        trace_note_damage(&parts[i], "bad events", 2, 40);
    }
    assert_succeeds(merge_all(&job, parts, COUNT_OF(parts)));
    assert_int_equal(trace_fact(&job, "lost_events")->integer, 3);
    assert_false(trace_fact(&job, "complete")->integer);
    assert_string_equal(trace_text(&job, trace_fact(&job, "sampler")->text), "ptrace, perf");
    assert_int_equal(sketch_warning_count(&job, "bad events"), 6);
    assert_string_equal(trace_text(&job, job.warnings.items->file), "a and 2 more files");
}

static void shards_share_their_steps_and_count_each_trial_once(void **state)
{
    SCOPED(trace) campaign = sketch_new();
    struct trace parts[] = {make_shard(1, 3), make_shard(0, 3), make_shard(1, 3)};
    assert_succeeds(merge_all(&campaign, parts, COUNT_OF(parts)));
    assert_int_equal(campaign.steps.count, 1);
    assert_int_equal(campaign.threads.count, 1);
    assert_int_equal(campaign.trials.count, 6);
    for (size_t i = 0; i < campaign.trials.count; i++)
        assert_int_equal(campaign.trials.items[i].number, i);
}

static void traces_that_do_not_belong_together_are_refused(void **state)
{
    SCOPED(trace) campaigns = sketch_new();
    SCOPED(trace) mixture = sketch_new();
    assert_fails_with(
        merge_all(&campaigns, (struct trace[]){make_shard(0, 3), make_shard(0, 4)}, 2), "--seed");
    assert_fails_with(
        merge_all(&mixture, (struct trace[]){make_rank(0, 0, "a"), make_shard(0, 4)}, 2),
        "cannot be joined");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merged_ranks_keep_their_own_links_on_one_clock),
        cmocka_unit_test(missing_and_repeated_ranks_lose_no_file),
        cmocka_unit_test(counts_add_up_and_one_trouble_makes_one_warning),
        cmocka_unit_test(shards_share_their_steps_and_count_each_trial_once),
        cmocka_unit_test(traces_that_do_not_belong_together_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
