#include "tools/csv_rows.h"

#include "tools/common.h"
#include "tools/elements.h"

#include <algorithm>
#include <utility>

namespace gridfold::tool {
namespace {

/// As many as can be read with that delimiter.
std::vector<CsvRow> sample_rows(std::string_view text, char delimiter) {
  constexpr std::size_t most_bytes = 1 << 20;
  std::vector<CsvRow> sample;
  CsvRows rows(text.substr(0, most_bytes), delimiter);
  try {
    while (sample.size() < csv_sample_rows) {
      std::optional<CsvRow> row = rows.next();
      if (!row)
        break;
      if (row->width() > 0)
        sample.push_back(*std::move(row));
    }
  } catch (const Error &) {
    return sample;
  }
  return sample;
}

} // namespace

std::size_t CsvRow::width() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty())
    --count;
  return count;
}

// A lenient parser would let a stray quote swallow the lines after it.
CsvRows::CsvRows(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {
  csv_init(&parser_, CSV_STRICT);
  csv_set_delim(&parser_, delimiter);
  csv_set_blk_size(&parser_, 1 << 16);
}

CsvRows::~CsvRows() { csv_free(&parser_); }

// The parser counts no lines, so it is fed one at a time. Python's csv module can end one with CR CR LF.
std::string_view CsvRows::take_line() {
  const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
  rest_.remove_prefix(line.size());
  for (const std::string_view ending : {"\r\r\n", "\r\n", "\r", "\n"})
    if (rest_.starts_with(ending)) {
      rest_.remove_prefix(ending.size());
      break;
    }
  ++line_;
  return line;
}

std::optional<CsvRow> CsvRows::next() {
  row_ = {};
  is_row_ended_ = false;
  while (!is_row_ended_ && !rest_.empty()) {
    const std::string_view line = take_line();
    if (row_.line == 0 && line.find_first_not_of(delimiter_ == '\t' ? " " : " \t") == std::string_view::npos)
      continue;
    row_.line = row_.line == 0 ? line_ : row_.line;
    for (const std::string_view piece : {line, std::string_view("\n")})
      if (csv_parse(&parser_, piece.data(), piece.size(), add_cell, end_row, this) != piece.size())
        refuse("line {}, column {}: a quote is out of place; put the whole cell in quotes, and double those "
               "in it",
               line_, row_.cells.size() + 1);
  }
  if (row_.line != 0 && !is_row_ended_)
    refuse("line {}, column {}: a quote is never closed", row_.line, row_.cells.size() + 1);
  row_.last_line = line_;
  return is_row_ended_ ? std::optional(std::move(row_)) : std::nullopt;
}

void CsvRows::add_cell(void *text, std::size_t size, void *self) {
  CsvRows &rows = *static_cast<CsvRows *>(self);
  std::string_view cell(static_cast<const char *>(text), size);
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    // The last is a no-break space, which comes with what is pasted from a web page.
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      cell.remove_prefix(cell.starts_with(space) ? space.size() : 0);
      cell.remove_suffix(cell.ends_with(space) ? space.size() : 0);
    }
  }
  if (!cell.empty() || rows.delimiter_ != ' ')
    rows.row_.cells.emplace_back(cell);
}

void CsvRows::end_row(int, void *self) { static_cast<CsvRows *>(self)->is_row_ended_ = true; }

std::size_t usual_width(const std::vector<CsvRow> &rows) {
  std::pair<std::ptrdiff_t, std::size_t> usual;
  for (const CsvRow &row : rows)
    usual = std::max(usual, {std::ranges::count(rows, row.width(), &CsvRow::width), row.width()});
  return usual.second;
}

char find_delimiter(std::string_view text) {
  char best = ',';
  std::ptrdiff_t most_even = 0;
  // A tie goes to the earlier, since a comma may be a decimal one, and a space may follow any of them.
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    const std::vector<CsvRow> sample = sample_rows(text, delimiter);
    const std::size_t width = usual_width(sample);
    // Spaces are in names and dates too, so they split only a table of numbers.
    if (width < 2 || (delimiter == ' ' &&
                      std::cmp_not_equal(std::ranges::count_if(sample.back().cells, is_number), width)))
      continue;
    if (const std::ptrdiff_t even = std::ranges::count(sample, width, &CsvRow::width); even > most_even) {
      best = delimiter;
      most_even = even;
    }
  }
  return best;
}

} // namespace gridfold::tool
