// Text and pictures. JSON needs another library, so it has its own header: <mobius/json.hpp>.
#pragma once

#include <mobius/io/summary.hpp>
#include <mobius/io/svg/bar_chart.hpp>
#include <mobius/io/svg/graph_plot.hpp>
#include <mobius/io/svg/patch_plot.hpp>
#include <mobius/io/svg/r2_plot.hpp>
#include <mobius/io/svg/sentence_plot.hpp>
#include <mobius/io/table.hpp>
