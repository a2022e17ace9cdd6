// plan.h: the path of a clean run, and the faults that are drawn from it.
#pragma once
#include "inject/request.h"
#include "source/step/stepper.h"

struct planned_step {
    uint64_t address, offset;
    uint32_t visit; // To that address, from 1.
};

// A step that names general or vector registers as its result: a range of the plan's `targets`.
struct fault_site {
    uint32_t sequence, first_target, target_count;
};

struct plan {
    VECTOR(struct planned_step) steps;
    VECTOR(struct fault_site) sites;
    VECTOR(struct register_use) targets;
    struct map visits;
    bool has_stable_addresses; // From run to run.
};

void plan_init(struct plan *plan);
void plan_deinit(struct plan *plan);

// `context` is the plan, as `step_recording_follow` passes it.
void plan_add_step(void *context, const struct executed *executed);

// The first step at which two paths differ, or -1.
int64_t plan_find_difference(const struct plan *left, const struct plan *right);
bool plan_has_same_addresses(const struct plan *left, const struct plan *right);

// The same wherever the program is loaded.
int64_t plan_hash_path(const struct plan *plan);

struct fault {
    int64_t sequence;
    struct register_use target;
    enum fault_model model;
    int32_t bit; // The lower, of two; negative where the model flips no single place.
    struct register_value noise;
};

// Depends on nothing but its arguments, so any trial can be drawn alone. There must be a site.
struct fault plan_draw(const struct plan *plan, enum fault_model model, int64_t seed,
                       int64_t trial);

struct register_value fault_apply(const struct fault *fault, const struct register_value *value);

// An earlier step, at a seldom visited address, that is quicker to run to and step from than to
// step all the way; 0 if there is none.
int64_t plan_choose_waypoint(const struct plan *plan, int64_t sequence);
