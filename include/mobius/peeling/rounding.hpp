#pragma once
#include <mobius/peeling/recovery/rounding.hpp>  // only keeps the path of version 0.1
