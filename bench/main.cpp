// gridfold-bench: gridfold, CUB and a device copy on the same data in one run.
#include "bench/cases.h"
#include "bench/peers.h"
#include "bench/planning.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <iostream>

namespace gridfold::bench {
namespace {

constexpr int reruns = 20;

struct Row {
  std::string_view name;
  int log2_size;
  double ours_us;
  double peer_us;
  double copy_us;
  /// Of `reruns`, how many gave the first run's bits.
  int ours_identical;
  int peer_identical;
};

std::size_t bytes_of(const Array &array) {
  return static_cast<std::size_t>(array.size()) * size_of(array.type().primitive());
}

/// Checks a job's result, and counts the reruns that repeat it. Each run starts from a scrambled output.
int check_and_rerun(const Contest &contest, const Job &job, const std::string &who) {
  const Array &output = contest.output;
  const Array first = Array::allocate(output.type(), output.shape(), Device::open().default_stream());
  fill_random_bits(output.data(), bytes_of(output), 99);
  job();
  if (!contest.is_right())
    throw std::runtime_error(who + " gave a wrong result");
  copy(first.data(), output.data(), bytes_of(output));
  int identical = 0;
  for (int run = 0; run < reruns; ++run) {
    fill_random_bits(output.data(), bytes_of(output), 99);
    job();
    identical += same_bits(first.data(), output.data(), bytes_of(output)) ? 1 : 0;
  }
  return identical;
}

Row measure(const Case &bench_case, int log2_size, int repeats) {
  const Contest contest = bench_case.set_up(1 << log2_size);
  Execution execution = contest.ours.bind(contest.inputs, {contest.output});
  const Job ours = [&] { execution.launch(); };
  const int ours_identical = check_and_rerun(contest, ours, fmt::format("{}: gridfold", bench_case.name));
  const int peer_identical = check_and_rerun(contest, contest.peer, fmt::format("{}: CUB", bench_case.name));

  // A copy reads and writes, so copying half the job's bytes moves as many as the job must.
  std::size_t bytes = bytes_of(contest.output);
  for (const Array &input : contest.inputs)
    bytes += bytes_of(input);
  bytes = contest.bytes.value_or(bytes);
  const Shape half{static_cast<std::int64_t>(bytes / 2)};
  const Array from = Array::allocate(Primitive::U8, half, Device::open().default_stream());
  const Array to = Array::allocate(Primitive::U8, half, Device::open().default_stream());
  fill_random_bits(from.data(), bytes / 2, 3);

  const std::vector<double> times =
      median_us({ours, contest.peer, [&] { copy(to.data(), from.data(), bytes / 2); }}, repeats);
  return {bench_case.name, log2_size, times[0], times[1], times[2], ours_identical, peer_identical};
}

void print_table(const std::vector<Row> &rows) {
  fmt::print("{}, {}\n", Device::open().profile().name, cub_version());
  fmt::print("{:<16}{:<4}{:>10}{:>10}{:>10}{:>9}   identical reruns of {}\n", "case", "size", "ours us",
             "CUB us", "copy us", "speed", reruns);
  for (const Row &row : rows)
    fmt::print("{:<16}2^{:<2}{:>10.1f}{:>10.1f}{:>10.1f}{:>8.3f}x   ours {}, CUB {}\n", row.name,
               row.log2_size, row.ours_us, row.peer_us, row.copy_us, row.peer_us / row.ours_us,
               row.ours_identical, row.peer_identical);
}

void print_json(const std::vector<Row> &rows, const std::optional<PlanningTimes> &planning) {
  std::vector<std::string> entries;
  entries.reserve(rows.size() + 1);
  for (const Row &row : rows)
    entries.push_back(fmt::format(
        R"({{"case": "{}", "ours_us": {:.2f}, "peer_us": {:.2f}, "copy_us": {:.2f}, "identical_reruns": {}}})",
        row.name, row.ours_us, row.peer_us, row.copy_us, row.ours_identical));
  if (planning)
    entries.push_back(fmt::format(R"({{"case": "plan", "ours_us": {:.4f}, "peer_us": {:.4f}, "copy_us": 0}})",
                                  planning->from_bounds_us, planning->from_query_us));
  fmt::print("[{}]\n", fmt::join(entries, ",\n "));
}

int run(int argc, char **argv) {
  std::vector<Case> cases(regular_cases().begin(), regular_cases().end());
  cases.insert(cases.end(), irregular_cases().begin(), irregular_cases().end());
  std::vector<std::string> names;
  names.reserve(cases.size() + 1);
  for (const Case &each : cases)
    names.emplace_back(each.name);
  names.emplace_back("plan");
  std::vector<std::string> chosen = names;
  std::optional<int> log2_size;
  int repeats = 21;
  bool json = false;
  CLI::App app("Times gridfold beside CUB and a device copy, and checks every result.");
  app.add_option("case", chosen, "The cases to run; all by default")->check(CLI::IsMember(names));
  app.add_option("--log2-size", log2_size, "The elements, as a power of two; by default each case's own")
      ->check(CLI::Range(0, 30));
  app.add_option("--repeats", repeats, "The timed runs of each job")
      ->check(CLI::Range(1, 10000))
      ->capture_default_str();
  app.add_flag("--json", json, "Print JSON");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const bool plans = std::erase(chosen, "plan") > 0;
  if (!chosen.empty() && Device::count() == 0)
    throw std::runtime_error("this machine has no GPU, which every case but `plan` needs");

  std::vector<Row> rows;
  for (const Case &each : cases)
    if (std::ranges::count(chosen, each.name) > 0)
      rows.push_back(measure(each, log2_size.value_or(each.log2_size), repeats));
  const std::optional<PlanningTimes> planning = plans ? std::optional(time_planning(repeats)) : std::nullopt;
  if (json)
    print_json(rows, planning);
  if (!json && !rows.empty())
    print_table(rows);
  if (!json && planning)
    fmt::print("plan: {:.3f} us from cached bounds, and {:.3f} us from the occupancy query\n",
               planning->from_bounds_us, planning->from_query_us);
  if (!std::ranges::all_of(rows, [](const Row &row) { return row.ours_identical == reruns; }))
    throw std::runtime_error("gridfold's bits changed between runs");
  return 0;
}

} // namespace
} // namespace gridfold::bench

int main(int argc, char **argv) try {
  return gridfold::bench::run(argc, argv);
} catch (const std::exception &error) {
  std::cerr << "gridfold-bench: " << error.what() << '\n';
  return 1;
}
