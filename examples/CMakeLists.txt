foreach(name dot_product drawdown max_segment_sum text_stats)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE gridfold::gridfold gridfold_warnings)
endforeach()
