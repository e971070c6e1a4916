// A rank's part of an array that the host has no room for. Its slabs go to a file with no name as they come,
// and only those being read are mapped. So a filter takes no more of the disk than it keeps.
#pragma once

#include "runtime/split/slabs.h"

#include <map>

namespace gridfold::runtime::split {

/// Threads may read it at once, after the last `put`.
class Spill {
public:
  /// It may come to hold less than the shape, along the axis. An empty folder stands for the usual one.
  Spill(Type type, Shape shape, unsigned axis, const std::string &folder);
  Spill(const Spill &) = delete;
  Spill &operator=(const Spill &) = delete;
  ~Spill();

  /// Row-major host slabs, which may come in any order but do not overlap.
  void put(const Array &slab, std::int64_t first);
  /// Positions that have been put.
  Array read(const Range &range) const;

private:
  struct Entry {
    Range positions;
    std::size_t offset;
  };

  void check(std::error_code error) const;
  Array mapped(const Entry &entry) const;

  Type type_;
  Shape shape_;
  unsigned axis_;
  std::string folder_;
  int file_ = -1;
  std::size_t bytes_ = 0;
  /// By the ends of their positions.
  std::map<std::int64_t, Entry> entries_;
};

} // namespace gridfold::runtime::split
