// A stable sort, a bit at a time: a scan gives each key its place, and a scatter puts it there.
#include "check.h"

int main() {
  return check([] {
    const auto sort = gf::compile([](gf::Vector<unsigned> unsorted) {
      const auto pass = [](const gf::Vector<unsigned> &keys, const gf::Expr<unsigned> &bit) {
        const auto ones = gf::map(keys, [&](auto key) { return gf::cast<i64>((key >> bit) & 1); });
        const auto scanned = gf::scanl_total(ones, 0, gf::plus);
        const auto zeros = keys.size() - scanned.second;
        const auto places =
            gf::map(ones, scanned.first, gf::iota(keys.size()), [&](auto one, auto before, auto i) {
              return gf::select(one == 1, zeros + before, i - before);
            });
        return std::tuple(gf::scatter_unique(keys, places, keys), bit + 1);
      };
      return std::get<0>(
          gf::while_loop(std::tuple(unsorted, 0U), [](auto, auto bit) { return bit < 32; }, pass));
    });

    auto keys = random_values<unsigned>(10000, 0, ~0U);
    const auto sorted = sort(keys).get();
    std::ranges::sort(keys);
    return sorted == keys;
  });
}
