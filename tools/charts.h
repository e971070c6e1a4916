// A study's charts, as inline SVG. page.cpp holds their style.
#pragma once

#include "tools/study.h"

namespace gridfold::tool {

/// The letter that stands for a pick in charts and tables.
std::string pick_label(std::size_t index);

/// As in "warps and registers".
std::string spell_limiters(const Occupancy &occupancy);

std::string occupancy_chart(const Study &study);
std::string smem_chart(const Study &study);
/// Only for a study that was measured.
std::string heat_map(const Study &study);

} // namespace gridfold::tool
