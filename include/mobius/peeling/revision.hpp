#pragma once
#include <mobius/peeling/decoder/revision.hpp>  // only keeps the path of version 0.1
