// From a spectrum to an explanation, and from a model to an f.
#pragma once

#include <mobius/explain/extreme_mask.hpp>
#include <mobius/explain/interactions.hpp>
#include <mobius/explain/maskers/patches.hpp>
#include <mobius/explain/maskers/rows.hpp>
#include <mobius/explain/maskers/tokens.hpp>
#include <mobius/explain/select.hpp>
#include <mobius/explain/shared_outputs.hpp>
#include <mobius/explain/values.hpp>
