#pragma once
#include <mobius/peeling/recovery/suspects.hpp>  // only keeps the path of version 0.1
