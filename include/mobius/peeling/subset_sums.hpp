#pragma once
#include <mobius/peeling/detection/subset_sums.hpp>  // only keeps the path of version 0.1
