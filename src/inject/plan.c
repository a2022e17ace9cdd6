#include "inject/plan.h"

#include <sys/param.h>

enum {
    WAYPOINT_RANGE = 8192,
    VISIT_COST_STEPS = 3, // Stopping at a breakpoint takes about as long as this many steps.
    LEAST_SAVED_STEPS = 256,
};

const char *const fault_model_names[] = {"bit", "two-bits", "random", "zero", NULL};

void plan_init(struct plan *plan)
{
    *plan = (struct plan){.visits = MAP_OF(uint64_t, uint32_t)};
}

void plan_deinit(struct plan *plan)
{
    VECTOR_FREE(&plan->steps);
    VECTOR_FREE(&plan->sites);
    VECTOR_FREE(&plan->targets);
    map_deinit(&plan->visits);
}

void plan_add_step(void *context, const struct executed *executed)
{
    struct plan *plan = context;
    struct fault_site site = {(uint32_t)plan->steps.count, (uint32_t)plan->targets.count};
    uint32_t visit = ++*(uint32_t *)map_ensure(&plan->visits, &executed->address);
    VECTOR_PUSH(&plan->steps, (struct planned_step){executed->address, executed->offset, visit});
    for (size_t i = 0; executed->had_effect && i < executed->instruction->write_count; i++) {
        const struct register_use *use = &executed->instruction->writes[i];
        if (use->is_explicit && (use->bank == BANK_GENERAL || use->bank == BANK_VECTOR)) {
            VECTOR_PUSH(&plan->targets, *use);
            site.target_count++;
        }
    }
    if (site.target_count)
        VECTOR_PUSH(&plan->sites, site);
}

int64_t plan_find_difference(const struct plan *left, const struct plan *right)
{
    size_t shared = MIN(left->steps.count, right->steps.count);
    for (size_t i = 0; i < shared; i++)
        if (left->steps.items[i].offset != right->steps.items[i].offset)
            return (int64_t)i;
    return left->steps.count == right->steps.count ? -1 : (int64_t)shared;
}

bool plan_has_same_addresses(const struct plan *left, const struct plan *right)
{
    bool is_same = left->steps.count == right->steps.count;
    for (size_t i = 0; is_same && i < left->steps.count; i++)
        is_same = left->steps.items[i].address == right->steps.items[i].address;
    return is_same;
}

// SplitMix64. Seeds in published results depend on it, and on the order of the draws below.
static uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

static uint64_t mix(uint64_t state, uint64_t more)
{
    return next_random(&state) ^ more;
}

// The limits are so far below 2^64 that the remainder's bias cannot be measured.
static uint32_t draw_below(uint64_t *state, size_t limit)
{
    return (uint32_t)(next_random(state) % limit);
}

int64_t plan_hash_path(const struct plan *plan)
{
    uint64_t hash = 0;
    VECTOR_EACH (step, &plan->steps)
        hash = mix(hash, step->offset);
    return (int64_t)hash;
}

struct fault plan_draw(const struct plan *plan, enum fault_model model, int64_t seed, int64_t trial)
{
    uint64_t state = mix(mix((uint64_t)seed, (uint64_t)trial), 0);
    const struct fault_site *site = &plan->sites.items[draw_below(&state, plan->sites.count)];
    uint32_t target = site->first_target + draw_below(&state, site->target_count);
    struct fault fault = {site->sequence, plan->targets.items[target], model, .bit = -1};
    if (model == MODEL_BIT || model == MODEL_TWO_BITS)
        fault.bit = (int32_t)draw_below(&state, fault.target.size * 8u - (model == MODEL_TWO_BITS));
    for (size_t i = 0; model == MODEL_RANDOM && i < fault.target.size; i++)
        fault.noise.bytes[i] = (uint8_t)next_random(&state);
    return fault;
}

struct register_value fault_apply(const struct fault *fault, const struct register_value *value)
{
    if (fault->bit < 0)
        return fault->noise;
    struct register_value changed = *value;
    for (int32_t bit = fault->bit; bit <= fault->bit + (fault->model == MODEL_TWO_BITS); bit++)
        changed.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    return changed;
}

int64_t plan_choose_waypoint(const struct plan *plan, int64_t sequence)
{
    int64_t best = 0, least_cost = sequence - LEAST_SAVED_STEPS;
    for (int64_t at = sequence;
         plan->has_stable_addresses && at > MAX(sequence - WAYPOINT_RANGE, 0); at--) {
        int64_t cost = (int64_t)plan->steps.items[at].visit * VISIT_COST_STEPS + sequence - at;
        if (cost < least_cost) {
            best = at;
            least_cost = cost;
        }
    }
    return best;
}
