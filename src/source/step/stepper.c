#include "source/step/engine.h"

struct error *stepper_reach(struct stepper *stepper)
{
    const struct step_request *request = stepper->request;
    stepper->engine = request->engine == ENGINE_PTRACE ? &ptrace_engine
                      : request->is_on_device          ? &cuda_engine
                                                       : &gdb_engine;
    stepper->state = memory_new(1, stepper->engine->state_size);
    return stepper->engine->reach(stepper);
}

struct error *stepper_step(struct stepper *stepper, struct executed *executed)
{
    executed->instruction = NULL;
    executed->had_effect = false;
    executed->stack = 0;
    if (pulse_check(stepper->pulse)) {
        stepper->ending = ENDING_INTERRUPTED;
        return NULL;
    }
    return stepper->engine->step(stepper, executed);
}

struct error *stepper_leap(struct stepper *stepper, uint64_t address, int64_t visits,
                           bool *has_leapt)
{
    *has_leapt = false;
    return stepper->engine->leap ? stepper->engine->leap(stepper, address, visits, has_leapt)
                                 : NULL;
}

struct error *stepper_write(struct stepper *stepper, const struct register_use *use,
                            const struct register_value *value)
{
    return stepper->engine->write(stepper, use, value);
}

struct error *stepper_release(struct stepper *stepper)
{
    return stepper->engine->release(stepper);
}

void stepper_deinit(struct stepper *stepper)
{
    if (stepper->state)
        stepper->engine->close(stepper);
    memory_release(&stepper->state);
}

struct error *engine_fail_to_reach(struct stepper *stepper, struct error *reason)
{
    if (stepper->pulse->order) {
        error_free(reason);
        stepper->ending = ENDING_INTERRUPTED;
        return error_new("interrupted before the first instruction was reached");
    }
    stepper->ending = ENDING_UNREACHED;
    if (stepper->end.signal)
        return error_wrap(reason, "the program was killed by signal %d (%s)", stepper->end.signal,
                          strsignal(stepper->end.signal));
    if (stepper->end.exit_status)
        return error_wrap(reason, "the program exited with status %d", stepper->end.exit_status);
    return reason;
}

struct register_value register_value_extract(const struct register_use *use, uint64_t whole)
{
    struct register_value value = {0};
    memcpy(value.bytes, (const uint8_t *)&whole + use->first_byte, use->size);
    return value;
}

uint64_t register_value_insert(const struct register_use *use, uint64_t whole,
                               const struct register_value *value)
{
    memcpy((uint8_t *)&whole + use->first_byte, value->bytes, use->size);
    return whole;
}
