#pragma once
#include <mobius/peeling/detection/pursuit.hpp>  // only keeps the path of version 0.1
