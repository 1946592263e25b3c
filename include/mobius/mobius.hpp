// The whole library, except JSON, which is in <mobius/json.hpp>.
#pragma once

#include <mobius/core/evaluate.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/io/summary.hpp>
#include <mobius/query/progress_bar.hpp>
#include <mobius/transform.hpp>
