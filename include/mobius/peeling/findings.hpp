#pragma once
#include <mobius/peeling/decoder/graph.hpp>  // only keeps the path of version 0.1
