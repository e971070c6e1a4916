// Delimited text as rows of cells, before any cell has a meaning.
#pragma once

#include <csv.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold::tool {

struct CsvRow {
  /// Where it starts and ends, from 1. A quoted cell may hold line breaks.
  std::size_t line = 0;
  std::size_t last_line = 0;
  /// With no quotes, and no spaces around them.
  std::vector<std::string> cells;

  /// Leaves out the empty cells at its end, with which spreadsheets pad a row.
  std::size_t width() const;
};

/// Gives each row in turn, and passes over blank lines.
class CsvRows {
public:
  /// A space as the delimiter stands for any run of them.
  CsvRows(std::string_view text, char delimiter);
  CsvRows(const CsvRows &) = delete;
  CsvRows &operator=(const CsvRows &) = delete;
  ~CsvRows();

  std::optional<CsvRow> next();

private:
  std::string_view take_line();
  static void add_cell(void *text, std::size_t size, void *self);
  static void end_row(int terminator, void *self);

  std::string_view rest_;
  char delimiter_;
  csv_parser parser_{};
  std::size_t line_ = 0;
  CsvRow row_;
  bool is_row_ended_ = false;
};

/// How many rows are looked at to learn a table's form.
constexpr std::size_t csv_sample_rows = 32;

/// The width that most of these rows have, or the larger of two.
std::size_t usual_width(const std::vector<CsvRow> &rows);

/// Whichever of tab, semicolon, comma, bar and space splits the first rows most evenly.
char find_delimiter(std::string_view text);

} // namespace gridfold::tool
