// Saving and loading, through nlohmann/json 3.11 or later. Link nlohmann_json::nlohmann_json.
#pragma once

#include <mobius/io/json/files.hpp>
#include <mobius/io/json/shapiq.hpp>
#include <mobius/plan_json.hpp>
