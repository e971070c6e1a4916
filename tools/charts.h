// A study's charts, as inline SVG. page.cpp holds their style.
#pragma once

#include "tools/study.h"

#include <array>

namespace gridfold::tool {

/// The slowest time of each colour in a heat map, over the best. One more colour takes the rest.
constexpr std::array heat_edges{1.03, 1.12, 1.3, 2.0};

/// The letter that stands for a pick in charts and tables.
std::string pick_label(std::size_t index);

/// As in "warps and registers".
std::string spell_limiters(const Occupancy &occupancy);

std::string occupancy_chart(const Study &study);
std::string smem_chart(const Study &study);
/// Only for a study that was measured.
std::string heat_map(const Study &study);

} // namespace gridfold::tool
