#pragma once
#include <mobius/peeling/design/sizing.hpp>  // only keeps the path of version 0.1
