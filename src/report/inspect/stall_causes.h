// A warp is sampled at the instruction that it will issue next, which is seldom what holds it up.
#pragma once

#include "report/inspect/counters.h"

// Moves such samples to the instructions that they waited for. Every reason keeps its total.
void charge_stalls_to_causes(struct counted_function *function);
