#include "tools/csv_array.h"

#include "tools/csv_rows.h"
#include "tools/elements.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

namespace gridfold::tool {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// 0 unless it is all digits.
std::size_t number_of(std::string_view text) {
  std::size_t number = 0;
  if (is_digits(text))
    std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Whether a cell is data, even bad data such as "1,5", "$3" or "N/A", and so not a column's name. A row of
/// it must never be dropped as a header.
bool is_data(std::string_view cell) {
  constexpr std::array words{"true", "false", "na",      "n/a",     "#n/a",  "null",  "none",
                             "-",    "?",     "#div/0!", "#value!", "#num!", "#ref!", "#name?"};
  // These are the bytes of what may stand before a number.
  const std::size_t start = cell.find_first_not_of("+-.,(<>'= $\u00a3\u20ac\u2212");
  return is_number(cell) || std::ranges::count(words, lower_case(cell)) > 0 ||
         (start != std::string_view::npos && is_digits(cell.substr(start, 1)));
}

bool has_data(const CsvRow &row) { return std::ranges::any_of(row.cells, is_data); }

bool is_total(const CsvRow &row) {
  constexpr std::array labels{"total", "total:", "totals", "grand total"};
  return std::ranges::count(labels, lower_case(row.cells[0])) > 0;
}

/// As in "1,5" or "1.234,5".
bool has_comma_in_number(std::string_view cell) {
  return cell.find(',') != std::string_view::npos && is_data(cell) &&
         cell.find_first_not_of("0123456789+-.,eE ") == std::string_view::npos;
}

/// As in "1.234", which is a thousand times more where the decimal mark is a comma.
bool may_be_grouped(std::string_view cell) {
  cell.remove_prefix(cell.starts_with('-') ? 1 : 0);
  const std::size_t point = cell.find('.');
  return point <= 3 && cell.size() == point + 4 && cell[0] != '0' && is_digits(cell.substr(0, point)) &&
         is_digits(cell.substr(point + 1));
}

/// The rows from a table's first one on: after any comments, and any title above its header.
class CsvTable {
public:
  explicit CsvTable(std::string_view text)
      : delimiter_(is_announced(text) ? text[4] : find_delimiter(text)), rows_(text, delimiter_) {
    if (is_announced(text))
      rows_.next();
    std::optional<CsvRow> comment;
    for (std::optional<CsvRow> row; ahead_.size() < csv_sample_rows && (row = rows_.next());)
      if (ahead_.empty() && is_comment(*row))
        comment = row;
      else if (!ahead_.empty() || !is_padding(*row))
        ahead_.push_back(*row);
    skip_title();
    if (comment && (ahead_.empty() || has_data(ahead_.front())))
      adopt_header(*std::move(comment));
    if (ahead_.empty())
      refuse("it is empty");
  }

  char delimiter() const { return delimiter_; }

  /// The first rows that `next` has not yet given.
  const std::vector<CsvRow> &ahead() const { return ahead_; }

  std::optional<CsvRow> next() {
    if (ahead_.empty())
      return rows_.next();
    CsvRow row = std::move(ahead_.front());
    ahead_.erase(ahead_.begin());
    return row;
  }

  /// As in ",,,". A lone "" is not: it is how a missing value in a single column is written.
  static bool is_padding(const CsvRow &row) { return row.width() == 0 && row.cells.size() != 1; }

private:
  /// Excel's first line, as in "sep=;".
  static bool is_announced(std::string_view text) {
    return text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  }

  static bool is_comment(const CsvRow &row) {
    return row.width() > 0 && row.cells[0].starts_with('#') && !is_data(row.cells[0]);
  }

  void skip_title() {
    std::vector<CsvRow> filled = ahead_;
    std::erase_if(filled, is_padding);
    const std::size_t width = usual_width(filled);
    const auto header = std::ranges::find_if(ahead_, [&](const CsvRow &row) {
      return row.width() >= width || std::ranges::any_of(row.cells, is_number);
    });
    if (header != ahead_.end() && !has_data(*header))
      ahead_.erase(ahead_.begin(), header);
  }

  /// numpy.savetxt writes its header as a comment.
  void adopt_header(CsvRow comment) {
    std::string &first = comment.cells[0];
    if (first == "#" && delimiter_ == ' ')
      comment.cells.erase(comment.cells.begin());
    else if (first != "#")
      first.erase(0, first.find_first_not_of("# "));
    if (comment.width() > 0 && !has_data(comment) &&
        (ahead_.empty() || comment.width() == ahead_.front().width()))
      ahead_.insert(ahead_.begin(), std::move(comment));
  }

  char delimiter_;
  CsvRows rows_;
  std::vector<CsvRow> ahead_;
};

/// Which columns are read, and whether the first row is their names.
class CsvColumns {
public:
  /// `needed` is how many the array takes, or 0 for any number.
  CsvColumns(const std::vector<CsvRow> &rows, const Selection &selection, std::size_t needed)
      : first_(rows.front()), has_names_(!has_data(first_)) {
    for (std::size_t i = 0; rows.size() > 1 && i < std::min(first_.cells.size(), rows[1].cells.size()); ++i)
      has_names_ |= !is_data(first_.cells[i]) && is_data(rows[1].cells[i]);
    if (selection.part)
      choose_listed(*selection.part);
    else if (needed == 1 && first_.width() > 1 && has_names_)
      choose(selection);
    else
      choose_all();
    is_header |= has_names_ && first_.width() > 0 &&
                 std::ranges::none_of(chosen, [&](std::size_t i) { return is_data(first_.cells[i]); });
    if (is_header)
      require_names();
  }

  /// A first row that has a name above a number, but data in the chosen columns.
  bool is_doubtful() const { return has_names_ && !is_header; }

  /// From 0.
  std::vector<std::size_t> chosen;
  bool takes_all = false;
  bool is_header = false;

private:
  void choose_all() {
    takes_all = true;
    chosen.resize(std::max<std::size_t>(first_.width(), 1));
    std::iota(chosen.begin(), chosen.end(), 0);
  }

  /// A name may itself hold a comma.
  void choose_listed(const std::string &list) {
    if (!named(list).empty() || list.find(',') == std::string::npos) {
      choose({.part = list});
      return;
    }
    const std::optional<CsvRow> names = CsvRows(list, ',').next();
    for (const std::string &name : names->cells)
      choose({.part = name});
  }

  std::vector<std::size_t> named(const std::string &name) const {
    // A row of numbers is data. One that has a word too may be a header of years, but a column's number does
    // not prove that.
    if (!has_names_ && ((is_digits(name) && number_of(name) <= first_.cells.size()) ||
                        std::ranges::all_of(first_.cells, is_number)))
      return {};
    std::vector<std::size_t> exact;
    std::vector<std::size_t> in_any_case;
    for (std::size_t i = 0; i < first_.width(); ++i) {
      if (first_.cells[i] == name)
        exact.push_back(i);
      if (lower_case(first_.cells[i]) == lower_case(name))
        in_any_case.push_back(i);
    }
    return exact.empty() ? in_any_case : exact;
  }

  void choose(const Selection &selection) {
    const std::string &name = selection.name();
    const std::vector<std::size_t> found = named(name);
    if (found.size() > 1)
      refuse("line {}: columns {} and {} are both named {}; choose one by its number", first_.line,
             found[0] + 1, found[1] + 1, quote(name));
    if (!found.empty()) {
      chosen.push_back(found[0]);
      is_header = true;
      return;
    }
    if (!is_digits(name) && has_names_)
      selection.refuse_among("column", first_.cells);
    if (!is_digits(name))
      refuse("line {}: it has no header, and so no column named {}; choose by number, from 1", first_.line,
             quote(name));
    const std::size_t number = number_of(name);
    if (number == 0 || number > first_.cells.size())
      refuse("line {}: it has no column {}; they are numbered from 1 to {}", first_.line, name,
             first_.cells.size());
    chosen.push_back(number - 1);
  }

  void require_names() const {
    for (const std::size_t i : chosen)
      if (first_.cells[i].empty())
        refuse("line {}, column {}: the cell is empty, as for a missing value or an unnamed index; choose "
               "columns by name, as in FILE:a,b",
               first_.line, i + 1);
  }

  CsvRow first_;
  bool has_names_;
};

/// Turns the chosen cells of each row into elements.
class CsvBody {
public:
  CsvBody(const Type &type, const CsvColumns &columns, const CsvRow &first, char delimiter)
      : builder_(type), columns_(columns), first_(first), delimiter_(delimiter), last_line_(first.last_line) {
  }

  void add(const CsvRow &row) {
    // Only at the end are these harmless. In a single column, so is a blank line.
    if (gap_ == 0 && CsvTable::is_padding(row))
      gap_ = row.line;
    if (CsvTable::is_padding(row))
      return;
    if (gap_ == 0 && first_.width() == 1 && row.line > last_line_ + 1)
      gap_ = last_line_ + 1;
    if (gap_ != 0)
      refuse_cell(gap_, columns_.chosen[0], "");
    last_line_ = row.last_line;
    check_width(row);
    for (const std::size_t column : columns_.chosen) {
      const std::string_view cell = column < row.cells.size() ? std::string_view(row.cells[column]) : "";
      if (!builder_.add(cell))
        refuse_cell(row.line, column, cell);
      if (grouped_.empty() && may_be_grouped(cell))
        grouped_ = fmt::format("line {}, column {}: {}", row.line, column + 1, quote(cell));
    }
    if (delimiter_ == ';' || delimiter_ == '\t')
      note_decimal_marks(row);
    total_ = is_total(row) ? row.line : 0;
    ++rows;
  }

  Array finish(const Shape &shape) const {
    if (total_ != 0)
      refuse("line {}, column 1: the last row may be the total of the others; delete it, or give it another "
             "label",
             total_);
    // Semicolons are what spreadsheets write where the decimal mark is a comma.
    if (!grouped_.empty() && !has_point_ && (has_comma_ || delimiter_ == ';'))
      refuse(
          "{} may have a decimal point or a thousands separator, and no other number shows which; save the "
          "table with commas between its cells, and no separators in its numbers",
          grouped_);
    return builder_.finish(shape);
  }

  std::int64_t rows = 0;

private:
  void check_width(const CsvRow &row) const {
    const std::size_t most = columns_.takes_all ? columns_.chosen.size() : first_.cells.size();
    const bool is_short = row.cells.size() < first_.width();
    if (is_short || row.width() > most)
      refuse("line {}, column {}: this row has {} cells, but line {} has {}{}", row.line,
             (is_short ? row.cells.size() : most) + 1, is_short ? row.cells.size() : row.width(), first_.line,
             first_.width(), delimiter_ == ',' && !is_short ? "; a decimal comma would split a number" : "");
  }

  void note_decimal_marks(const CsvRow &row) {
    for (const std::string &cell : row.cells) {
      has_comma_ = has_comma_ || has_comma_in_number(cell);
      has_point_ =
          has_point_ || (cell.find('.') != std::string::npos && is_number(cell) && !may_be_grouped(cell));
    }
  }

  [[noreturn]] void refuse_cell(std::size_t line, std::size_t column, std::string_view cell) const {
    const std::string place = fmt::format("line {}, column {}", line, column + 1);
    if (cell.empty())
      refuse("{}: the cell is empty; fill it in, with NaN for a missing float, or delete its row", place);
    if (has_comma_in_number(cell))
      refuse("{}: {} has a decimal comma or a thousands separator; write numbers as in 1234.5", place,
             quote(cell));
    refuse("{}: expected {}, but found {}", place, builder_.expected(cell), quote(cell));
  }

  ArrayBuilder builder_;
  const CsvColumns &columns_;
  CsvRow first_;
  char delimiter_;
  std::size_t last_line_;
  /// The line of the first empty row, or 0.
  std::size_t gap_ = 0;
  /// The line of the last row if that is a total, or 0.
  std::size_t total_ = 0;
  /// The place and text of the first number that `may_be_grouped`.
  std::string grouped_;
  bool has_point_ = false;
  bool has_comma_ = false;
};

} // namespace

Array read_csv_array(std::string_view text, const Type &type, int rank, const Selection &selection) {
  if (rank > (type.is_tuple() ? 1 : 2))
    refuse("a table cannot hold {} of rank {}; use .npy or JSON", type.str(), rank);
  CsvTable table(text);
  const std::size_t needed = rank == 2 ? 0 : type.leaves().size();
  const CsvColumns columns(table.ahead(), selection, needed);
  const auto width = std::ssize(columns.chosen);
  const std::size_t first_line = table.ahead().front().line;
  const bool is_lone_row = rank == 1 && needed == 1 && !columns.is_header &&
                           std::all_of(table.ahead().begin() + 1, table.ahead().end(), CsvTable::is_padding);
  const auto refuse_width = [&] {
    refuse("line {}: {} of rank {} takes {} column{}, but got {}; choose by name or number, as in FILE:1{}",
           first_line, type.str(), rank, needed, needed == 1 ? "" : "s", width,
           width == 2 && table.delimiter() == ',' ? ", or replace any decimal commas" : "");
  };
  const bool fits = needed == 0 || columns.chosen.size() == needed;
  if (!fits && !is_lone_row)
    refuse_width();

  CsvBody body(type, columns, table.ahead().front(), table.delimiter());
  if (columns.is_header)
    table.next();
  while (const std::optional<CsvRow> row = table.next())
    body.add(*row);
  if (columns.is_doubtful())
    refuse("line {}, column {}: this may be a number or a column's name, since the row has both; choose the "
           "columns by name, or give the table a header of words",
           first_line, columns.chosen[0] + 1);
  if (!fits && body.rows != 1)
    refuse_width();
  if (rank == 0 && body.rows != 1)
    refuse("a scalar takes one row, but it has {}", body.rows);
  if (rank == 1)
    return body.finish({fits ? body.rows : width});
  return body.finish(rank == 0 ? Shape() : Shape{body.rows, width});
}

} // namespace gridfold::tool
