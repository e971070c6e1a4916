// All that is done with a sweep once it is made: files, scores and tuning.
#include "capi/handles.h"
#include "support/staged_file.h"

using namespace gridfold;
using namespace gridfold::capi;

struct gf_score {
  Score score;
};

struct gf_tuning {
  Tuning tuning;
};

namespace {

/// A file that does not load as the same kind is refused, and so never replaced.
template <class Stored> void save_as(const Stored &stored, const std::string &path) try {
  namespace fs = std::filesystem;
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  const fs::file_status earlier = fs::status(target);
  if (exists(earlier) && !is_regular_file(earlier))
    throw Error(ErrorKind::InvalidArgument, "write " + path + ": it is not a plain file");
  if (exists(earlier) && fs::file_size(target) > 0)
    Stored::load(path);
  StagedFile file(target, target.filename().native(),
                  exists(earlier) ? static_cast<mode_t>(earlier.permissions()) : 0666);
  check_call(dprintf(file.descriptor(), "%s\n", to_json(stored).c_str()) >= 0);
  check_call(fsync(file.descriptor()) == 0);
  file.publish();
} catch (const std::system_error &error) {
  throw Error(ErrorKind::InvalidArgument, "write " + path + ": " + error.code().message());
}

Score score_on(const gf_sweep *sweep, const Policy &policy, int estimate) {
  return score(require(sweep, "sweep").sweep, policy, {},
               estimate != 0 ? Unmeasured::Estimate : Unmeasured::LeaveOut);
}

} // namespace

gf_status gf_sweep_create(gf_sweep **out) {
  return create(out, [] { return Sweep(); });
}

gf_status gf_sweep_load(const char *path, gf_sweep **out) {
  return create(out, [&] { return Sweep::load(text(path, "path")); });
}

gf_status gf_sweep_save(const gf_sweep *sweep, const char *path) {
  return guarded([&] {
    // It has no device yet, so its file could not be read.
    if (require(sweep, "sweep").sweep.device == DeviceProfile())
      throw Error(ErrorKind::InvalidArgument,
                  "sweep: nothing has been measured, so there is nothing to save");
    save_as(sweep->sweep, text(path, "path"));
  });
}

gf_status gf_sweep_export(const gf_sweep *sweep, gf_export format, char **out) {
  return create_string(out, [&] {
    const Sweep &self = require(sweep, "sweep").sweep;
    switch (format) {
    case GF_EXPORT_JSON: return to_json(self);
    case GF_EXPORT_CSV: return to_csv(self);
    case GF_EXPORT_T4: return to_t4(self);
    }
    throw Error(ErrorKind::InvalidArgument, "format: " + std::to_string(format) + " is not a gf_export");
  });
}

void gf_sweep_destroy(gf_sweep *sweep) { delete sweep; }

gf_status gf_sweep_score(const gf_sweep *sweep, const char *policy, int estimate, gf_score **out) {
  return create(out, [&] { return score_on(sweep, parse_policy(text(policy, "policy")), estimate); });
}

gf_status gf_sweep_score_function(const gf_sweep *sweep, gf_policy policy, void *user, int estimate,
                                  gf_score **out) {
  return create(out, [&] { return score_on(sweep, policy_of(policy, user), estimate); });
}

gf_status gf_score_summarise(const gf_score *score, gf_score_summary *out) {
  return guarded([&] {
    const Score &self = require(score, "score").score;
    require(out, "out") = {self.geometric_mean().value_or(0), self.worst().value_or(0), self.measured(),
                           self.estimated(), self.unmeasured()};
  });
}

gf_status gf_score_to_json(const gf_score *score, char **out) {
  return create_string(out, [&] { return to_json(require(score, "score").score); });
}

void gf_score_destroy(gf_score *score) { delete score; }

gf_status gf_tuning_create(gf_tuning **out) {
  return create(out, [] { return Tuning(); });
}

gf_status gf_tuning_load(const char *path, gf_tuning **out) {
  return create(out, [&] { return Tuning::load(text(path, "path")); });
}

gf_status gf_tuning_add(gf_tuning *tuning, const gf_sweep *sweep, size_t *added) {
  return guarded([&] {
    const std::size_t taken = require(tuning, "tuning").tuning.add(require(sweep, "sweep").sweep);
    if (added)
      *added = taken;
  });
}

gf_status gf_tuning_save(const gf_tuning *tuning, const char *path) {
  return guarded([&] { save_as(require(tuning, "tuning").tuning, text(path, "path")); });
}

gf_status gf_tuning_to_json(const gf_tuning *tuning, char **out) {
  return create_string(out, [&] { return to_json(require(tuning, "tuning").tuning); });
}

gf_status gf_options_set_tuning(gf_options *options, const gf_tuning *tuning) {
  return guarded(
      [&] { require(options, "options").options.policy = tuned_policy(require(tuning, "tuning").tuning); });
}

void gf_tuning_destroy(gf_tuning *tuning) { delete tuning; }
