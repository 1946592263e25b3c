// The whole library, except JSON, which is in <mobius/json.hpp>.
#pragma once

#include <mobius/core/evaluate.hpp>
#include <mobius/explain/explain.hpp>
#include <mobius/io/io.hpp>
#include <mobius/kernel/dense.hpp>
#include <mobius/peeling/peeling.hpp>
#include <mobius/plan.hpp>
#include <mobius/query/progress_bar.hpp>
#include <mobius/transform.hpp>
