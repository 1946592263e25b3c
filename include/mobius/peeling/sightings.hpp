#pragma once
#include <mobius/peeling/delays/pooling.hpp>  // only keeps the path of version 0.1
